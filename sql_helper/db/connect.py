"""Opens a connection, and finds out what the server at its other end allows."""

import asyncio
from typing import Any

import asyncpg

from sql_helper.db import failures
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Profile
from sql_helper.db.wire import FilteredConnection
from sql_helper.dsn import Target
from sql_helper.errors import Code, Error

APPLICATION_NAME = "sql-helper"
CONNECT_SECONDS = 10
OLDEST_VERSION = 14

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
    def __init__(self, target: Target, usual: Limits) -> None:
        self._target, self._usual = target, usual
        self._pooled = False
        self._refused: set[str] = set()

    async def __call__(self, *_: Any, **__: Any) -> Connection:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await self._open()
        except TimeoutError:
            raise failures.silent(self._target.place, CONNECT_SECONDS) from None
        except (*failures.DRIVER_ERRORS, ValueError) as failure:
            raise failures.cannot_connect(failure, self._target.place) from None

    async def _open(self) -> Connection:
        keeps_statements = not self._pooled
        connection: Connection = await asyncpg.connect(
            self._target.url,
            password=self._target.password,
            connection_class=Connection,
            # Only our own catalog queries are kept prepared, and a pooler would lose them.
            statement_cache_size=64 if keeps_statements else 0,
            max_cacheable_statement_size=0,
            max_cached_statement_lifetime=0,
            server_settings={"application_name": APPLICATION_NAME},
        )
        try:
            # A pooler makes up the process id that it announces.
            same_pid = f"SELECT WHERE pg_catalog.pg_backend_pid() = {connection.get_server_pid()}"
            if keeps_statements and await connection.execute(same_pid) == "SELECT 0":
                self._pooled = True
                await connection.close()
                return await self._open()
            connection.profile = await self._inspect(connection)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _inspect(self, connection: Connection) -> Profile:
        if (version := connection.get_server_version().major) < OLDEST_VERSION:
            raise Error(Code.CONNECTION_FAILED, f"PostgreSQL {version} is too old: {OLDEST_VERSION} or later is needed")
        # pg_stats has columns of this type, for which asyncpg has no decoder.
        await connection.set_type_codec("anyarray", schema="pg_catalog", encoder=str, decoder=str)
        statement_timeout, lock_timeout, tracks_utility = (await connection.fetch(_PROFILE))[0]
        wanted = [_NOTICE_LOST_CLIENT, *([_KEEP_OUT_OF_STATISTICS] if tracks_utility == "on" else [])]
        accepted = [setting for setting in wanted if await self._accepts(connection, setting)]
        pid = None if self._pooled else connection.get_server_pid()
        profile = Profile(version, pid, statement_timeout, lock_timeout, accepted, self._usual)
        if not profile.pooled:
            await connection.execute(profile.session_settings())
        return profile

    async def _accepts(self, connection: Connection, setting: str) -> bool:
        if setting not in self._refused:
            try:
                await connection.execute(f"BEGIN; SET LOCAL {setting}; ROLLBACK")
            except asyncpg.PostgresError:
                await connection.execute("ROLLBACK")
                self._refused.add(setting)
        return setting not in self._refused
