"""Connections to one database: opened on first need, shared out by lane, and closed when idle."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import asyncpg

from sql_helper.db.connect import Connection, Connector
from sql_helper.db.failures import DRIVER_ERRORS
from sql_helper.db.limits import Lane, Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.session import Session
from sql_helper.dsn import Target
from sql_helper.errors import Code, Error

# Idle connections are closed, because each open host runs its own server and they add up.
IDLE_SECONDS = 60
# One stays longer, because people pause between questions and connecting takes several round trips.
LAST_IDLE_SECONDS = 600


class Pool:
    def __init__(self, target: Target, password_command: Sequence[str], size: int) -> None:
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
            connect=Connector(target, password_command),
            connection_class=Connection,
            reset=_already_reset,
        )
        self._spare: tuple[Connection, asyncio.TimerHandle] | None = None
        """An idle connection that is kept out of asyncpg's pool, and the timer that will close it."""
        self._acquiring = 0
        self._winding_up: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        """Connects to nothing."""
        await self._pool

    async def close(self, seconds: float) -> None:
        """Waits that long for statements that are being stopped."""
        if self._winding_up:
            await asyncio.wait(self._winding_up, timeout=seconds)
        self._take_spare()
        self._pool.terminate()

    def is_full(self, lane: Lane) -> bool:
        return any(gate.locked() for gate in self._gates[lane])

    @asynccontextmanager
    async def session(self, purpose: Purpose, limits: Limits) -> AsyncIterator[Session]:
        """Waits for a slot in the lane. At the end, the session is rolled back and any statement of it is stopped."""
        session = await self._lend(purpose, limits)
        try:
            yield session
        except BaseException:
            # Whoever hears of an error or a cancel may take it that the statement has stopped.
            await self._take_back(session, wait=True)
            raise
        # If it still runs, its sink has had enough rows, and the reply need not wait.
        await self._take_back(session, wait=False)

    async def _lend(self, purpose: Purpose, limits: Limits) -> Session:
        passed = []
        try:
            for gate in self._gates[limits.lane]:
                await _pass(gate, limits)
                passed.append(gate)
            return Session(await self._acquire(), purpose, limits, self._reconnect)
        except BaseException:
            for gate in passed:
                gate.release()
            raise

    async def _take_back(self, session: Session, *, wait: bool) -> None:
        if session.is_running or not session.is_reusable:
            task = asyncio.create_task(self._wind_up(session))
            self._winding_up.add(task)
            task.add_done_callback(self._winding_up.discard)
            if wait:
                await asyncio.shield(task)
        else:
            session.roll_back()
            await self._release(session)

    async def _wind_up(self, session: Session) -> None:
        try:
            await session.wind_up()
        finally:
            await self._release(session)

    async def _acquire(self) -> Connection:
        spare = self._take_spare()
        if spare and _is_open(spare):
            return spare
        self._acquiring += 1
        try:
            connection: Any = await self._pool.acquire()  # a proxy, which stands in for a Connection
        finally:
            self._acquiring -= 1
        return connection  # type: ignore[no-any-return]

    async def _reconnect(self) -> Connection:
        # After a restart or a change of network, the other idle connections are dead too.
        self._close_spare()
        await self._pool.expire_connections()
        return await self._acquire()

    async def _release(self, session: Session) -> None:
        connection: Any = session.connection
        try:
            if not _is_open(connection):
                return  # asyncpg's pool takes a lost connection back by itself
            if self._spare or self._acquiring:
                with suppress(*DRIVER_ERRORS):  # it may close the connection, and that may fail
                    await self._pool.release(connection, timeout=1)
            else:
                self._spare = connection, asyncio.get_running_loop().call_later(LAST_IDLE_SECONDS, self._close_spare)
        finally:
            for gate in self._gates[session.limits.lane]:
                gate.release()

    def _take_spare(self) -> Connection | None:
        if not self._spare:
            return None
        connection, timer = self._spare
        timer.cancel()
        self._spare = None
        return connection

    def _close_spare(self) -> None:
        spare = self._take_spare()
        if spare and _is_open(spare):
            spare.terminate()


async def _pass(gate: asyncio.Semaphore, limits: Limits) -> None:
    # A long query's turn comes when those before it end, and each of them has a deadline.
    if not gate.locked() or limits.lane is Lane.LONG:
        await gate.acquire()
        return
    limit = limits.statement
    try:
        async with asyncio.timeout(limit.seconds):
            await gate.acquire()
    except TimeoutError:
        raise Error(
            Code.TIMEOUT,
            f"no connection came free in {limit.seconds:g} s, the limit set by {limit.source}",
            next_step="Wait for or cancel running tasks, or have the owner raise SQL_HELPER_MAX_CONNECTIONS.",
        ) from None


def _is_open(connection: Connection) -> bool:
    try:
        return not connection.pipeline.is_closed
    except AttributeError:  # the proxy of a lost connection stands in for nothing
        return False


async def _already_reset(_: Any) -> None:
    """The session has cleaned up, and asyncpg must be given no statement."""
