"""One transaction on one connection: statements with deadlines, and rows as PostgreSQL's own text."""

import csv
import math
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import asyncpg

from sql_helper.db import failures, freshness
from sql_helper.db.connect import Connection
from sql_helper.db.limits import Lane, Limits
from sql_helper.errors import Code, Error
from sql_helper.results.copy_text import Column
from sql_helper.sql import quote

T = TypeVar("T")
Sink = Callable[[bytes], Coroutine[Any, Any, None]]
"""Takes COPY text in chunks, which need not end with a row."""

# How long past PostgreSQL's own timeout its answer is awaited, before the network is taken for dead.
_GRACE_SECONDS = 2
_BEGIN_SECONDS = 5
_ROLLBACK_SECONDS = 0.8


class Session:
    def __init__(self, connection: Connection, limits: Limits, place: str) -> None:
        self._connection, self._place = connection, place
        self._filter, self._profile = connection.filter, connection.profile
        self.limits = self._profile.bound(limits)
        self.version = self._profile.version
        self._deadline = math.inf
        self._gave_up = self._committed = False
        # How pg_stat_activity knows this transaction: by process, or behind a pooler by a name of its own.
        self.pid = self._profile.pid
        self.label = None
        if self._profile.pooled:
            self.label = f"{self._profile.application_name[:40]} {secrets.token_hex(6)}"
        self.warnings = self._filter.warnings
        self.unchanged = False
        self.reusable = True
        """Cleared when the connection may hold something that ROLLBACK does not undo."""

    async def begin(self, token: str = "", *, writes: bool = False) -> None:
        # At a higher level, a write that waited for another with its key could not read that one's outcome.
        mode = "ISOLATION LEVEL READ COMMITTED" if writes else "READ ONLY"
        script = f"BEGIN {mode};" + self._profile.local_settings(self.limits)
        if self.label:
            script += f"SELECT pg_catalog.set_config('application_name', {quote.literal(self.label)}, true);"
        if token:
            script += freshness.probe(token, prepared=not self._profile.pooled)
        self._filter.drops_rows = False
        self.warnings.clear()
        tag = await self._run(self._connection.execute(script), patience=_BEGIN_SECONDS)
        self.unchanged = bool(token) and tag == "SELECT 1"

    @asynccontextmanager
    async def savepoint(self) -> AsyncIterator[None]:
        """Undoes what is done inside, so that an error there leaves the transaction usable."""
        await self.execute("SAVEPOINT attempt")
        try:
            yield
        except Error as error:
            if error.code is not Code.CONNECTION_FAILED:
                await self.execute("ROLLBACK TO attempt; RELEASE attempt")
            raise
        await self.execute("ROLLBACK TO attempt; RELEASE attempt")

    async def commit(self) -> None:
        # A transaction that has failed answers COMMIT with this tag, and with no error.
        if await self.execute("COMMIT") != "COMMIT":
            raise Error(Code.SQL_ERROR, "the transaction had failed, and was rolled back")
        self._committed = True

    async def end(self) -> None:
        """Leaves the connection clean or closed. After an interruption, this also waits for the cancel request."""
        clean = False
        try:
            if self._committed:
                clean = self.reusable
            elif not self._closed():
                # Even on success: COMMIT would keep a changed setting for the next caller.
                await self._run(self._connection.execute("ROLLBACK"), patience=_ROLLBACK_SECONDS)
                clean = self.reusable
        except Error:
            pass
        finally:
            if not clean:
                self.close()

    def close_if_overdue(self) -> None:
        """The pool calls this now and then, which is cheaper than a timer for each statement."""
        if time.monotonic() > self._deadline:
            self._gave_up = True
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
        return [Column(column.name, column.type.name, column.type.oid) for column in prepared.get_attributes()]

    async def copy(self, sql: str, sink: Sink, **options: Any) -> int:
        """Streams the rows of a described query, and gives PostgreSQL's count of them."""
        tag = await self._run(self._connection.copy_from_query(sql, output=sink, **options), wrapper="COPY (")
        return int(tag.split()[1])

    async def fetch_once(self, sql: str) -> Sequence[Any]:
        """For SHOW and EXPLAIN, whose cells are all strings. Unlike `fetch`, it keeps no statement prepared."""
        prepared = await self._run(self._connection.prepare(sql, name=""))
        return await self._run(prepared.fetch())

    async def parameter_types(self, sql: str) -> list[str]:
        prepared = await self._run(self._connection.prepare(sql, name=""))
        oids = [parameter.oid for parameter in prepared.get_parameters()]
        return [name for (name,) in await self.fetch("SELECT pg_catalog.unnest($1::oid[])::regtype::text", oids)]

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
            + ", ".join(f"pg_catalog.pg_typeof({alias})::oid" for alias in aliases)
            + " FROM (SELECT) one LEFT JOIN (SELECT * FROM q LIMIT 0) q ON true",
            header=False,
        )
        return [Column(name, "", int(oid)) for name, oid in zip(names, types, strict=True)]

    async def _run(self, operation: Awaitable[T], *, patience: float | None = None, wrapper: str = "") -> T:
        limit, started = self.limits.statement, time.monotonic()
        patience = patience or limit.seconds + _GRACE_SECONDS
        self._deadline, self._committed = started + patience, False
        try:
            return await operation
        except asyncpg.UnsupportedClientFeatureError:
            raise
        except (*failures.DRIVER_ERRORS, RuntimeError) as failure:  # uvloop's error for a socket that has just closed
            if self._gave_up:
                error = failures.silent(self._place, patience)
                if patience > limit.seconds:
                    error.detail = f"It should have stopped the statement at the limit set by {limit.source}."
                raise error from None
            if self._filter.overflowed:
                raise Error(Code.TOO_LARGE, "PostgreSQL sent a plan or a value of more than 16 MB") from None
            if self._closed() or not isinstance(failure, asyncpg.PostgresError):
                self.close()
                raise failures.connection_lost(failure, self._place) from None
            raise self._name_limit(failures.from_server(failure, len(wrapper)), time.monotonic() - started) from None
        finally:
            self._deadline = math.inf

    def _name_limit(self, error: Error, elapsed: float) -> Error:
        # By the clock, since the server's messages may be in any language.
        if error.code is Code.CANCELLED and elapsed >= self.limits.statement.seconds * 0.99:
            limit = self.limits.statement
            error.code = Code.TIMEOUT
            error.message = f"the statement was stopped after {limit.seconds:g} s, the limit set by {limit.source}"
            longer = ", or run it with start_long_query" if self.limits.lane is Lane.SHORT else ""
            error.next_step = f"Narrow it with a filter on an indexed column{longer}."
        elif error.sqlstate == "55P03" and elapsed >= self.limits.lock.seconds * 0.99:
            limit = self.limits.lock
            error.message = f"gave up waiting for a lock after {limit.seconds:g} s, the limit set by {limit.source}"
            error.next_step = "Send the call again once the transaction that holds the lock has ended."
        return error

    def _closed(self) -> bool:
        try:
            return self._connection.is_closed()
        except asyncpg.InterfaceError:  # the pool takes a lost connection back at once
            return True
