"""Opens a connection, and finds out what the server at its other end allows."""

import asyncio
import random
import ssl
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import asyncpg

from sql_helper import OLDEST_VERSION
from sql_helper.db import failures, freshness
from sql_helper.db.limits import Limits
from sql_helper.db.password_command import password_from
from sql_helper.db.profile import Profile
from sql_helper.db.wire import FilteredConnection
from sql_helper.dsn import Host, Target
from sql_helper.errors import Code, Error
from sql_helper.sql import quote

_PROFILE = """
SELECT (SELECT setting::int FROM pg_catalog.pg_settings WHERE name = 'statement_timeout'),
       (SELECT setting::int FROM pg_catalog.pg_settings WHERE name = 'lock_timeout'),
       pg_catalog.current_setting('pg_stat_statements.track_utility', true)
"""
# Ends a query whose client has gone, as after kill -9. Windows servers lack it.
_NOTICE_LOST_CLIENT = "client_connection_check_interval = 500"
# Each distinct COPY would take an entry in pg_stat_statements, values and all. This needs a privilege.
_KEEP_OUT_OF_STATISTICS = "pg_stat_statements.track_utility = off"


class Connection(FilteredConnection):
    profile: Profile


class Connector:
    def __init__(self, target: Target, password_command: Sequence[str], usual: Limits) -> None:
        self._target, self._password_command, self._usual = target, password_command, usual
        self._pooled: set[Host] = set()
        self._refused: set[str] = set()

    async def __call__(self, *_: Any, **__: Any) -> Connection:
        """Tries each host in turn, with a deadline and a password of its own."""
        target, errors = self._target, {}
        hosts, wanted = list(target.hosts), target.options.get("target_session_attrs", "any")
        if target.options.get("load_balance_hosts") == "random":
            random.shuffle(hosts)
        token = await password_from(self._password_command) if self._password_command else None
        for role in ("standby", "any") if wanted == "prefer-standby" else (wanted,):
            for host in hosts:
                password = token or target.password(host)
                try:
                    async with asyncio.timeout(target.connect_seconds):
                        return await self._open(host, password, role)
                except TimeoutError:
                    errors[host] = failures.silent(str(host), target.connect_seconds)
                except (*failures.DRIVER_ERRORS, ValueError) as failure:
                    errors[host] = failures.cannot_connect(failure, str(host), has_password=bool(password))
        first, *others = errors.values()
        first.detail = "; ".join(error.message for error in others) or first.detail
        raise first

    async def _open(self, host: Host, password: str | None, role: Any) -> Connection:
        target, keeps_statements = self._target, host not in self._pooled
        options = target.driver_options
        connection: Connection = await asyncpg.connect(
            f"postgresql://?{urlencode(options)}",
            host=host.address,
            port=host.port,
            user=target.user,
            password=password or "",
            database=target.database,
            ssl=await asyncio.to_thread(_system_trust, options) if options.get("sslrootcert") == "system" else None,
            target_session_attrs=role,
            server_settings=target.startup_settings,
            timeout=target.connect_seconds + 1,
            connection_class=Connection,
            # Only our own catalog queries are kept prepared, and a pooler would lose them.
            statement_cache_size=64 if keeps_statements else 0,
            max_cacheable_statement_size=0,
            max_cached_statement_lifetime=0,
        )
        try:
            # A pooler makes up the process id that it announces.
            same_pid = f"SELECT WHERE pg_catalog.pg_backend_pid() = {connection.get_server_pid()}"
            if keeps_statements and await connection.execute(same_pid) == "SELECT 0":
                self._pooled.add(host)
                await connection.close()
                return await self._open(host, password, role)
            connection.profile = await self._inspect(connection, pooled=not keeps_statements)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _inspect(self, connection: Connection, *, pooled: bool) -> Profile:
        if (version := connection.get_server_version().major) < OLDEST_VERSION:
            raise Error(Code.CONNECTION_FAILED, f"PostgreSQL {version} is too old: {OLDEST_VERSION} or later is needed")
        # pg_stats has columns of this type, for which asyncpg has no decoder.
        await connection.set_type_codec("anyarray", schema="pg_catalog", encoder=str, decoder=str)
        statement_timeout, lock_timeout, tracks_utility = (await connection.fetch(_PROFILE))[0]
        wanted = [_NOTICE_LOST_CLIENT, *([_KEEP_OUT_OF_STATISTICS] if tracks_utility == "on" else [])]
        accepted = [setting for setting in wanted if await self._accepts(connection, setting)]
        if schemas := self._target.search_path:  # a pooler would refuse it at start-up
            accepted.append("search_path = " + ", ".join(map(quote.literal, schemas)))
        pid = None if pooled else connection.get_server_pid()
        profile = Profile(
            version, pid, statement_timeout, lock_timeout, accepted, self._usual, self._target.application_name
        )
        if not profile.pooled:
            await connection.execute(profile.session_settings() + freshness.PREPARE)
        return profile

    async def _accepts(self, connection: Connection, setting: str) -> bool:
        if setting not in self._refused:
            try:
                await connection.execute(f"BEGIN; SET LOCAL {setting}; ROLLBACK")
            except asyncpg.PostgresError:
                await connection.execute("ROLLBACK")
                self._refused.add(setting)
        return setting not in self._refused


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
