"""Connections to one database: opened on first need, shared out by lane, and closed when idle."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, cast

import asyncpg

from sql_helper.db.connect import Connection, Connector
from sql_helper.db.limits import Lane, Limits
from sql_helper.db.session import Session
from sql_helper.dsn import Target
from sql_helper.errors import Code, Error

# People keep many hosts open, each with a server of its own.
IDLE_SECONDS = 60


class Pool:
    def __init__(self, target: Target, size: int) -> None:
        self._target = target
        # A pool of one or two cannot spare a slot for diagnosis.
        shared = asyncio.Semaphore(size - 1 if size > 2 else size)
        self.long_slots = max(1, size // 2)
        self._gates = {
            Lane.SHORT: [shared],
            Lane.LONG: [asyncio.Semaphore(self.long_slots), shared],
            Lane.DIAGNOSIS: [asyncio.Semaphore(1)],
        }
        self._pool = asyncpg.create_pool(
            min_size=0,
            max_size=size,
            max_inactive_connection_lifetime=IDLE_SECONDS,
            connect=Connector(target),
            connection_class=Connection,
            reset=_already_reset,
        )

    async def open(self) -> None:
        """Connects to nothing."""
        await self._pool

    def close(self) -> None:
        self._pool.terminate()

    def is_full(self, lane: Lane) -> bool:
        return any(gate.locked() for gate in self._gates[lane])

    @asynccontextmanager
    async def transaction(self, limits: Limits, condition: str | None = None) -> AsyncIterator[Session]:
        """A read-only transaction, rolled back at the end. The session says whether `condition` held as it began."""
        async with AsyncExitStack() as stack:
            for gate in self._gates[limits.lane]:
                await _enter(gate, limits)
                stack.callback(gate.release)
            try:
                session = await self._begin(stack, limits, condition)
            except _DeadConnection:
                # After a restart or a change of network, the other idle connections are dead too.
                await self._pool.expire_connections()
                try:
                    session = await self._begin(stack, limits, condition)
                except _DeadConnection as dead:
                    raise dead.error from None
            yield session

    async def _begin(self, stack: AsyncExitStack, limits: Limits, condition: str | None) -> Session:
        connection = await self._pool.acquire()
        session = Session(cast(Connection, connection), limits, self._target.place)
        stack.push_async_callback(self._pool.release, connection)
        stack.push_async_callback(session.end)
        try:
            await session.begin(condition)
        except Error as error:
            raise _DeadConnection(error) if error.code is Code.CONNECTION_FAILED else error from None
        return session


class _DeadConnection(Exception):
    def __init__(self, error: Error) -> None:
        self.error = error


async def _enter(gate: asyncio.Semaphore, limits: Limits) -> None:
    # A long query's turn comes when those before it end, and each of them has a deadline.
    bounded = gate.locked() and limits.lane is not Lane.LONG
    try:
        async with asyncio.timeout(limits.statement.seconds if bounded else None):
            await gate.acquire()
    except TimeoutError:
        raise Error(
            Code.TIMEOUT,
            f"no connection came free in {limits.statement.seconds:g} s, the limit set by {limits.statement.source}",
            next_step="Wait for or cancel running tasks, or have the owner raise SQL_HELPER_MAX_CONNECTIONS.",
        ) from None


async def _already_reset(_: Any) -> None:
    """`Session.end` has rolled back, and the default reset would add a round trip."""
