"""Opens a connection, and finds out what the server at its other end allows."""

import asyncio
import random
import re
import secrets
import ssl
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import asyncpg

from sql_helper import OLDEST_VERSION
from sql_helper.db import failures, tls
from sql_helper.db.password_command import password_from
from sql_helper.db.pipeline import Pipeline
from sql_helper.db.profile import LOST_CLIENT_CHECK, Profile
from sql_helper.db.query import Mark, Step, own, raise_first_error
from sql_helper.db.tunnel import LOOPBACK, Tunnel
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
    open_another: "Callable[[], Awaitable[Connection]]"
    """To the same host."""


class Connector:
    def __init__(self, target: Target, password_command: Sequence[str]) -> None:
        self._target = target
        self._password_command = password_command
        self._tunnels: dict[Host, Tunnel] = {}
        if target.jump_host:
            self._tunnels = {host: Tunnel(target.jump_host, host, target.connect_seconds) for host in target.hosts}

    async def __call__(self) -> Connection:
        hosts = list(self._target.hosts)
        if self._target.options.get("load_balance_hosts") == "random":
            random.shuffle(hosts)
        wanted = self._target.options.get("target_session_attrs", "any")
        return await self._first_of(hosts, ["standby", "any"] if wanted == "prefer-standby" else [wanted])

    def close(self) -> None:
        for tunnel in self._tunnels.values():
            tunnel.close()

    async def _first_of(self, hosts: Sequence[Host], roles: Sequence[str]) -> Connection:
        token = await password_from(self._password_command) if self._password_command else None
        errors: dict[Host, Error] = {}
        for role in roles:
            for host in hosts:
                try:
                    return await self._try_host(host, token, role)
                except Error as error:
                    errors[host] = error
        first, *others = errors.values()
        if others:
            first.detail = "; ".join(error.message for error in others)
        raise first

    async def _try_host(self, host: Host, token: str | None, role: str) -> Connection:
        """With a deadline and a password of its own."""
        target, tunnel = self._target, self._tunnels.get(host)
        try:
            password, unreadable_file = token or target.password(host), None
        except Error as fault:
            # The server may want no password.
            password, unreadable_file = None, fault
        place = f"{host} through {target.jump_host}" if tunnel else str(host)
        try:
            async with asyncio.timeout(target.connect_seconds):
                return await self._negotiate(host, password, role)
        except TimeoutError:
            raise failures.silent(place, target.connect_seconds) from None
        except (*failures.DRIVER_ERRORS, ValueError) as failure:
            if unreadable_file and failures.is_about_the_login(failure):
                raise unreadable_file from None
            if tunnel and tunnel.failure:
                raise tunnel.failure from None
            error = failures.cannot_connect(failure, place, password)
            if target.options.get("channel_binding") == "require" and failures.is_about_tls(failure):
                error.hint = "channel_binding=require is met by verifying the server's certificate and name."
            raise error from None

    async def _negotiate(self, host: Host, password: str | None, role: str) -> Connection:
        """With TLS or without, or one after the other, as sslmode says."""
        first, *fallback = await asyncio.to_thread(tls.attempts, self._target.options, host)
        try:
            return await self._open(host, password, role, first)
        except failures.DRIVER_ERRORS as failure:
            if not fallback or not (failures.is_about_tls(failure) or failures.is_about_the_login(failure)):
                raise
            first_failure = failure
        try:
            return await self._open(host, password, role, fallback[0])
        except failures.DRIVER_ERRORS as failure:
            # A wrong password, or a login that was refused, says more than that the other way is closed.
            if isinstance(first_failure, asyncpg.InvalidPasswordError) or failures.is_about_tls(failure):
                raise first_failure from None
            raise

    async def _open(self, host: Host, password: str | None, role: Any, context: ssl.SSLContext | None) -> Connection:
        target, tunnel = self._target, self._tunnels.get(host)
        connection: Connection = await asyncpg.connect(
            host=LOOPBACK if tunnel else host.address,
            port=await tunnel.open() if tunnel else host.port,
            user=target.user,
            password=password or "",
            database=target.database,
            ssl=context or False,
            direct_tls=bool(context) and target.options.get("sslnegotiation") == "direct",
            target_session_attrs=role,
            server_settings=target.startup_settings,
            timeout=target.connect_seconds + 1,
            connection_class=Connection,
            statement_cache_size=0,  # asyncpg may run a query to tell a standby, and a pooler would lose it
        )
        connection.open_another = partial(self._first_of, [host], ["any"])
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
        _check_encoding(target.options.get("client_encoding", "auto"), settings["server_encoding"])
        is_pooled = not named.records
        return Profile(
            version=version,
            pid=None if is_pooled else pid,
            application_name=target.application_name,
            mark=secrets.token_hex(6) if is_pooled else None,
            statement_timeout_ms=int(settings["statement_timeout"]),
            lock_timeout_ms=int(settings["lock_timeout"]),
            checks_for_lost_client=not lost_client_check.error,
            is_sql_ascii=settings["server_encoding"] == "SQL_ASCII",
            is_read_only=target.is_read_only,
            search_path=target.search_path,
            session_settings={name: settings[name] for name in _KEPT_BY_POOLERS},
        )


def _check_encoding(asked: str, stored: str) -> None:
    """Text always travels as UTF-8. That gives what psql would show, unless psql would get the stored bytes as they are."""
    client = re.sub(r"[^a-z0-9]", "", asked.lower())
    if client in ("auto", "utf8", "unicode") or (client == "sqlascii" and stored in ("UTF8", "SQL_ASCII")):
        return
    if client == "sqlascii" or stored == "SQL_ASCII":
        raise Error(
            Code.INVALID_SETTING,
            f"client_encoding={asked} (or PGCLIENTENCODING) cannot be honoured on a {stored} database: text is read as UTF-8",
            next_step="Remove it. To read a column in another encoding, select it as "
            "convert_from(convert(convert_to(name, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'UTF8').",
        )
