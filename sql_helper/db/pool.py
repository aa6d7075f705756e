"""Connections to one database: opened on first need, shared out by lane, and closed when idle."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import asyncpg

from sql_helper.db.connect import Connection, Connector
from sql_helper.db.failures import DRIVER_ERRORS
from sql_helper.db.limits import Lane, Limits
from sql_helper.db.session import Session
from sql_helper.dsn import Target
from sql_helper.errors import Code, Error

# People keep many hosts open, each with a server of its own.
IDLE_SECONDS = 60
_PATROL_SECONDS = 0.1


class Pool:
    def __init__(self, target: Target, password_command: Sequence[str], size: int, usual: Limits) -> None:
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
            connect=Connector(target, password_command, usual),
            connection_class=Connection,
            reset=_already_reset,
        )
        self._in_use: dict[Session, Any] = {}
        self._patrolling = False

    async def open(self) -> None:
        """Connects to nothing."""
        await self._pool

    def close(self) -> None:
        self._pool.terminate()

    def is_full(self, lane: Lane) -> bool:
        return any(gate.locked() for gate in self._gates[lane])

    @asynccontextmanager
    async def transaction(self, limits: Limits, token: str = "", *, writes: bool = False) -> AsyncIterator[Session]:
        """Rolled back at the end, unless committed. The session says whether anything has committed since `token`."""
        passed = []
        try:
            for gate in self._gates[limits.lane]:
                # A long query's turn comes when those before it end, and each of them has a deadline.
                await (_wait_for(gate, limits) if gate.locked() and limits.lane is not Lane.LONG else gate.acquire())
                passed.append(gate)
            session = await self._begin(limits, token, writes, retry=True)
            try:
                yield session
            finally:
                await self._end(session)
        finally:
            for gate in passed:
                gate.release()

    async def _begin(self, limits: Limits, token: str, writes: bool, *, retry: bool) -> Session:
        connection: Any = await self._pool.acquire()
        session = Session(connection, limits, self._target.place)
        self._in_use[session] = connection
        if not self._patrolling:
            self._patrol()
        try:
            await session.begin(token, writes=writes)
        except BaseException as failure:
            await self._end(session)
            if not (retry and isinstance(failure, Error) and failure.code is Code.CONNECTION_FAILED):
                raise
            # After a restart or a change of network, the other idle connections are dead too.
            await self._pool.expire_connections()
            return await self._begin(limits, token, writes, retry=False)
        return session

    async def _end(self, session: Session) -> None:
        try:
            await session.end()
        finally:
            with suppress(*DRIVER_ERRORS):  # it may close the connection, and that may fail
                await self._pool.release(self._in_use.pop(session), timeout=1)

    def _patrol(self) -> None:
        for session in self._in_use:
            session.close_if_overdue()
        self._patrolling = bool(self._in_use)
        if self._patrolling:
            asyncio.get_running_loop().call_later(_PATROL_SECONDS, self._patrol)


async def _wait_for(gate: asyncio.Semaphore, limits: Limits) -> None:
    try:
        async with asyncio.timeout(limits.statement.seconds):
            await gate.acquire()
    except TimeoutError:
        raise Error(
            Code.TIMEOUT,
            f"no connection came free in {limits.statement.seconds:g} s, the limit set by {limits.statement.source}",
            next_step="Wait for or cancel running tasks, or have the owner raise SQL_HELPER_MAX_CONNECTIONS.",
        ) from None


async def _already_reset(_: Any) -> None:
    """`Session.end` has rolled back, and the default reset would add a round trip."""
