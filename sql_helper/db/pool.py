"""Connections to one database: opened on first need, shared out by lane, and closed when idle."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from sql_helper.db.connect import Connection, Connector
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
    """A session holds a slot, and there is never more than one connection for each slot."""

    def __init__(self, target: Target, password_command: Sequence[str], size: int) -> None:
        self._connect = Connector(target, password_command)
        self.long_slots = max(1, size // 2)
        # A pool of one or two cannot spare a slot for diagnosis.
        shared = asyncio.Semaphore(size - 1 if size > 2 else size)
        self._gates = {
            Lane.SHORT: [shared],
            Lane.LONG: [asyncio.Semaphore(self.long_slots), shared],
            Lane.DIAGNOSIS: [asyncio.Semaphore(1) if size > 2 else shared],
        }
        self._idle: deque[tuple[Connection, float]] = deque()
        """Each with the time of its last use, oldest first."""
        self._winding_up: set[asyncio.Task[None]] = set()
        self._sweeper = asyncio.create_task(self._sweep())

    async def close(self, seconds: float) -> None:
        """Waits that long for statements that are being stopped."""
        self._sweeper.cancel()
        if self._winding_up:
            await asyncio.wait(self._winding_up, timeout=seconds)
        self._close_idle()
        self._connect.close()

    def is_full(self, lane: Lane) -> bool:
        return any(gate.locked() for gate in self._gates[lane])

    def session(self, purpose: Purpose, limits: Limits) -> "Loan":
        return Loan(self, purpose, limits)

    async def lend(self, purpose: Purpose, limits: Limits) -> Session:
        """Waits for a slot in the lane."""
        passed = []
        try:
            for gate in self._gates[limits.lane]:
                await _pass(gate, limits)
                passed.append(gate)
            return Session(self._take_idle() or await self._connect(), purpose, limits, self._reconnect)
        except BaseException:
            for gate in passed:
                gate.release()
            raise

    async def take_back(self, session: Session, *, wait: bool) -> None:
        """Rolls back. If a statement must be stopped first, `wait` says whether to do that now or in the background."""
        if session.is_running or not session.is_reusable:
            task = asyncio.create_task(self._wind_up(session))
            self._winding_up.add(task)
            task.add_done_callback(self._winding_up.discard)
            if wait:
                await asyncio.shield(task)
        else:
            session.roll_back()
            self._release(session)

    async def _wind_up(self, session: Session) -> None:
        try:
            await session.wind_up()
        finally:
            self._release(session)

    def _release(self, session: Session) -> None:
        if not session.connection.pipeline.is_closed:
            self._idle.append((session.connection, time.monotonic()))
        for gate in self._gates[session.limits.lane]:
            gate.release()

    def _take_idle(self) -> Connection | None:
        """The one used last, so that the others come to be closed."""
        while self._idle:
            connection, _ = self._idle.pop()
            if not connection.pipeline.is_closed:
                return connection
        return None

    async def _reconnect(self) -> Connection:
        # After a restart or a change of network, the other idle connections are dead too.
        self._close_idle()
        return await self._connect()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop()[0].pipeline.close()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS / 10)
            while self._idle:
                connection, last_used = self._idle[0]
                allowed = IDLE_SECONDS if len(self._idle) > 1 else LAST_IDLE_SECONDS
                if time.monotonic() - last_used < allowed:
                    break
                self._idle.popleft()
                connection.pipeline.close()


class Loan:
    """`async with` gives a session. At the end it is rolled back, and any statement of it is stopped."""

    def __init__(self, pool: Pool, purpose: Purpose, limits: Limits) -> None:
        self._pool = pool
        self._purpose = purpose
        self._limits = limits

    async def __aenter__(self) -> Session:
        self._session = await self._pool.lend(self._purpose, self._limits)
        return self._session

    async def __aexit__(self, _: object, failure: BaseException | None, __: object) -> None:
        # Whoever hears of an error or a cancel may take it that the statement has stopped. Without either, one still
        # runs only if its sink has had enough rows, and the reply need not wait for it.
        await self._pool.take_back(self._session, wait=failure is not None)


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
