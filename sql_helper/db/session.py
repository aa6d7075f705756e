"""One transaction on one connection: statements with deadlines, and rows as PostgreSQL's own text."""

import asyncio
import csv
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

import asyncpg

from sql_helper.db import failures
from sql_helper.db.connect import APPLICATION_NAME, Connection
from sql_helper.db.limits import Lane, Limits
from sql_helper.errors import Code, Error
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column

T = TypeVar("T")
Sink = Callable[[bytes], Coroutine[Any, Any, None]]
"""Takes COPY text in chunks, which need not end with a row."""

# How long past PostgreSQL's own timeout its answer is awaited, before the network is taken for dead.
_GRACE_SECONDS = 2
_BEGIN_SECONDS = 5
_ROLLBACK_SECONDS = 1


class Session:
    def __init__(self, connection: Connection, limits: Limits, place: str) -> None:
        self._connection, self._place, self._lane = connection, place, limits.lane
        self._filter, self._profile = connection.filter, connection.profile
        self.statement_timeout = limits.statement.within(self._profile.statement_timeout_ms, "statement_timeout")
        self.lock_timeout = limits.lock.within(self._profile.lock_timeout_ms, "lock_timeout")
        self.version = connection.get_server_version().major
        # How pg_stat_activity knows this transaction: by process, or behind a pooler by a name of its own.
        self.pid = None if self._profile.pooled else connection.get_server_pid()
        self.label = f"{APPLICATION_NAME} {secrets.token_hex(6)}" if self._profile.pooled else None
        self.condition_held = False
        self.reusable = True
        """Cleared when the connection may hold something that ROLLBACK does not undo."""

    async def begin(self, condition: str | None) -> None:
        # Every setting is local, so none outlives the transaction or reaches a pooler's other clients.
        script = (
            f"BEGIN READ ONLY;{self._profile.optional_settings}"
            "SET LOCAL standard_conforming_strings = on;"
            "SET LOCAL client_min_messages = error;"
            "SET LOCAL idle_in_transaction_session_timeout = 60000;"
            f"SET LOCAL statement_timeout = {round(self.statement_timeout.seconds * 1000)};"
            f"SET LOCAL lock_timeout = {round(self.lock_timeout.seconds * 1000)};"
        )
        if self.label:
            script += f"SELECT pg_catalog.set_config('application_name', '{self.label}', true);"
        if condition:
            script += f"SELECT WHERE {condition}"
        self._filter.drops_rows = False
        tag = await self._run(self._connection.execute(script), patience=_BEGIN_SECONDS)
        self.condition_held = bool(condition) and tag == "SELECT 1"

    async def end(self) -> None:
        """Leaves the connection clean or closed. After an interruption, this also waits for the cancel request."""
        clean = False
        try:
            async with asyncio.timeout(_ROLLBACK_SECONDS):
                # Even on success: COMMIT would keep a changed setting for the next caller.
                await self._connection.execute("ROLLBACK")
            clean = self.reusable
        except failures.DRIVER_ERRORS:
            pass
        finally:
            if not clean:
                self.close()

    def close(self) -> None:
        if not self._closed():
            self._connection.terminate()

    def drop_rows(self) -> None:
        """Call this a turn of the event loop before cancelling the task that uses the session.

        asyncpg sends PostgreSQL a cancel request only if it is waiting at that moment, and it is not while it hands
        rows over.
        """
        self._filter.drops_rows = True
        # A pooler may deliver the request late, to whatever the connection runs next.
        self.reusable &= not self._profile.pooled

    async def execute(self, sql: str) -> str:
        return await self._run(self._connection.execute(sql))

    async def fetch(self, sql: str, *values: object) -> Sequence[Any]:
        """For our own queries. A caller's values would be altered by the driver's decoders."""
        return await self._run(self._connection.fetch(sql, *values))

    async def describe(self, sql: str) -> list[Column]:
        """Has PostgreSQL prove that `sql` is one valid statement. COPY would run whatever it is given."""
        try:
            prepared = await self._run(self._connection.prepare(sql, name=""))
        except asyncpg.UnsupportedClientFeatureError:
            return await self._describe_in_sql(sql)
        return [Column(column.name, column.type.name) for column in prepared.get_attributes()]

    async def copy(self, sql: str, sink: Sink) -> int:
        """Streams the rows of a described query, and gives PostgreSQL's count of them."""
        tag = await self._run(self._connection.copy_from_query(sql, output=sink), wrapper="COPY (")
        return int(tag.split()[1])

    async def fetch_text(self, sql: str) -> bytes:
        """For SHOW and EXPLAIN, which COPY cannot wrap. All their cells are strings."""
        prepared = await self._run(self._connection.prepare(sql, name=""))
        rows = await self._run(prepared.fetch())
        return "".join(copy_text.line(row) + "\n" for row in rows).encode()

    async def _describe_in_sql(self, sql: str) -> list[Column]:
        """For a query that PostgreSQL accepted, with a type that asyncpg will not describe."""

        async def first_line(query: str, *, header: bool) -> list[str]:
            chunks = []

            async def keep(chunk: bytes) -> None:
                chunks.append(chunk)

            await self._run(self._connection.copy_from_query(query, output=keep, format="csv", header=header))
            return next(csv.reader([b"".join(chunks).decode()]))

        names = await first_line(f"WITH q AS ({sql}) SELECT * FROM q LIMIT 0", header=True)
        aliases = [f"c{number}" for number in range(len(names))]
        types = await first_line(
            f"WITH q ({', '.join(aliases)}) AS ({sql}) SELECT "
            + ", ".join(f"(SELECT typname FROM pg_catalog.pg_type WHERE oid = pg_typeof({a}))" for a in aliases)
            + " FROM (SELECT) one LEFT JOIN (SELECT * FROM q LIMIT 0) q ON true",
            header=False,
        )
        return list(map(Column, names, types))

    async def _run(self, operation: Awaitable[T], *, patience: float | None = None, wrapper: str = "") -> T:
        patience = patience or self.statement_timeout.seconds + _GRACE_SECONDS
        started = time.monotonic()
        try:
            async with asyncio.timeout(patience):
                return await operation
        except TimeoutError:
            self.close()
            error = failures.silent(self._place, patience)
            if patience > self.statement_timeout.seconds:
                error.detail = f"It should have stopped the statement at the limit of {self.statement_timeout.source}."
            raise error from None
        except asyncpg.UnsupportedClientFeatureError:
            raise
        except failures.DRIVER_ERRORS as failure:
            if self._filter.overflowed:
                raise Error(Code.TOO_LARGE, "PostgreSQL sent a plan or a value of more than 16 MB") from None
            if self._closed() or not isinstance(failure, asyncpg.PostgresError):
                self.close()
                raise failures.connection_lost(failure, self._place) from None
            raise self._name_limit(failures.from_server(failure, len(wrapper)), time.monotonic() - started) from None

    def _name_limit(self, error: Error, elapsed: float) -> Error:
        # By the clock, since the server's messages may be in any language.
        if error.code is Code.CANCELLED and elapsed >= self.statement_timeout.seconds * 0.99:
            limit = self.statement_timeout
            error.code = Code.TIMEOUT
            error.message = f"the statement was stopped after {limit.seconds:g} s, the limit set by {limit.source}"
            longer = ", or run it with start_long_query" if self._lane is Lane.SHORT else ""
            error.next_step = f"Narrow it with a filter on an indexed column{longer}."
        elif error.sqlstate == "55P03" and elapsed >= self.lock_timeout.seconds * 0.99:
            limit = self.lock_timeout
            error.message = f"gave up waiting for a lock after {limit.seconds:g} s, the limit set by {limit.source}"
            error.next_step = "Send the call again once the transaction that holds the lock has ended."
        return error

    def _closed(self) -> bool:
        try:
            return self._connection.is_closed()
        except asyncpg.InterfaceError:  # the pool takes a lost connection back at once
            return True
