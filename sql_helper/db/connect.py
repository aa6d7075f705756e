"""Opens a connection, and finds out what the server at its other end allows."""

import asyncio
import random
import secrets
import ssl
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import asyncpg

from sql_helper import OLDEST_VERSION
from sql_helper.db import failures
from sql_helper.db.password_command import password_from
from sql_helper.db.pipeline import Pipeline
from sql_helper.db.profile import LOST_CLIENT_CHECK, Profile
from sql_helper.db.query import Mark, Step, own, raise_first_error
from sql_helper.db.wire import WiredConnection
from sql_helper.dsn import Host, Target
from sql_helper.errors import Code, Error

# A pooler makes up the process id that it announces. Behind one, the name would stay on the backend for other clients.
_NAME_UNLESS_POOLED = (
    "SELECT pg_catalog.set_config('application_name', $1, false) WHERE pg_catalog.pg_backend_pid() = $2"
)
_SETTINGS = "SELECT name, setting FROM pg_catalog.pg_settings WHERE name = ANY ($1)"
_TRY_SETTING = "SELECT pg_catalog.set_config($1, $2, true)"
# Pgpool-II shares queries out among a primary and its standbys, which would part a statement from the test that
# guards it. It may choose anew for each query, so this is asked several times. pg_settings is always the primary's.
_IS_STANDBY: list[Step] = [own("SELECT pg_catalog.current_setting('in_hot_standby')"), Mark.SYNC] * 8
_STAY_ON_THE_PRIMARY = "/*NO LOAD BALANCE*/ "
_KEPT_BY_POOLERS = "client_encoding", "application_name", "DateStyle", "TimeZone"


class Connection(WiredConnection):
    pipeline: Pipeline
    profile: Profile


class Connector:
    def __init__(self, target: Target, password_command: Sequence[str]) -> None:
        self._target = target
        self._password_command = password_command

    async def __call__(self) -> Connection:
        """Tries each host in turn, with a deadline and a password of its own."""
        target = self._target
        hosts = list(target.hosts)
        if target.options.get("load_balance_hosts") == "random":
            random.shuffle(hosts)
        wanted = target.options.get("target_session_attrs", "any")
        roles = ["standby", "any"] if wanted == "prefer-standby" else [wanted]
        token = await password_from(self._password_command) if self._password_command else None
        errors: dict[Host, Error] = {}
        for role in roles:
            for host in hosts:
                password = token or target.password(host)
                try:
                    async with asyncio.timeout(target.connect_seconds):
                        return await self._open(host, password, role)
                except TimeoutError:
                    errors[host] = failures.silent(str(host), target.connect_seconds)
                except (*failures.DRIVER_ERRORS, ValueError) as failure:
                    errors[host] = failures.cannot_connect(failure, str(host), has_password=bool(password))
                except Error as error:
                    errors[host] = error
        first, *others = errors.values()
        if others:
            first.detail = "; ".join(error.message for error in others)
        raise first

    async def _open(self, host: Host, password: str | None, role: Any) -> Connection:
        target = self._target
        options = target.driver_options
        trusts_system = options.get("sslrootcert") == "system"
        connection: Connection = await asyncpg.connect(
            f"postgresql://?{urlencode(options)}",
            host=host.address,
            port=host.port,
            user=target.user,
            password=password or "",
            database=target.database,
            ssl=await asyncio.to_thread(_system_trust, options) if trusts_system else None,
            target_session_attrs=role,
            server_settings=target.startup_settings,
            timeout=target.connect_seconds + 1,
            connection_class=Connection,
            statement_cache_size=0,  # asyncpg may run a query to tell a standby, and a pooler would lose it
        )
        try:
            connection.pipeline = Pipeline(connection.take_over(), str(host))
            connection.profile = await self._read_profile(connection)
        except BaseException:
            connection.terminate()
            raise
        connection.pipeline.keeps_statements = not connection.profile.is_pooled
        return connection

    async def _read_profile(self, connection: Connection) -> Profile:
        target = self._target
        version = connection.get_server_version().major
        if version < OLDEST_VERSION:
            raise Error(Code.CONNECTION_FAILED, f"PostgreSQL {version} is too old: {OLDEST_VERSION} or later is needed")
        pid = connection.get_server_pid()
        wanted_settings = ["statement_timeout", "lock_timeout", "server_encoding", "in_hot_standby", *_KEPT_BY_POOLERS]
        *probes, named, found, lost_client_check = connection.pipeline.send(
            [
                *_IS_STANDBY,
                own(_NAME_UNLESS_POOLED, target.application_name, pid),
                own(_SETTINGS, wanted_settings),
                Mark.SYNC,
                own(_TRY_SETTING, *LOST_CLIENT_CHECK),
            ]
        )
        await connection.pipeline.receive(target.connect_seconds + 1)
        raise_first_error([*probes, named, found])
        settings = {row["name"]: row["setting"] for row in found.records}
        if any(probe.records != [(settings["in_hot_standby"],)] for probe in probes):
            connection.pipeline.prefix = _STAY_ON_THE_PRIMARY
        is_pooled = not named.records
        return Profile(
            version=version,
            pid=None if is_pooled else pid,
            label=f"{target.application_name[:40]} {secrets.token_hex(6)}" if is_pooled else None,
            statement_timeout_ms=int(settings["statement_timeout"]),
            lock_timeout_ms=int(settings["lock_timeout"]),
            checks_for_lost_client=not lost_client_check.error,
            is_sql_ascii=settings["server_encoding"] == "SQL_ASCII",
            search_path=target.search_path,
            session_settings={name: settings[name] for name in _KEPT_BY_POOLERS},
        )


def _system_trust(options: Mapping[str, str]) -> ssl.SSLContext:
    """asyncpg takes sslrootcert=system for a file's name, so its other TLS options are applied here too."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["postgresql"])
    if "sslcert" in options:
        context.load_cert_chain(options["sslcert"], options.get("sslkey"), options.get("sslpassword", ""))
    if "sslcrl" in options:
        context.load_verify_locations(options["sslcrl"])
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    for bound in "min", "max":
        if version := options.get(f"ssl_{bound}_protocol_version"):
            setattr(context, f"{bound}imum_version", ssl.TLSVersion[version.replace(".", "_")])
    return context
