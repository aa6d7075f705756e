"""Connections to one database: opened on first need, lent for a slot each, and closed when idle."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from sql_helper.account import Account, person_of
from sql_helper.db.connect import Connection, Connector
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.session import Session
from sql_helper.db.slots import Slot, Slots
from sql_helper.dsn import Target

# Idle connections are closed, because each open host runs its own server and they add up.
IDLE_SECONDS = 60
# One stays longer, because people pause between questions and connecting takes several round trips.
LAST_IDLE_SECONDS = 600


class Pool:
    """A session holds a slot, and there is never more than one connection for each slot."""

    def __init__(self, target: Target, password_command: Sequence[str], size: int) -> None:
        self._connect = Connector(target, password_command)
        self.slots = Slots(size)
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

    def session(
        self, purpose: Purpose, limits: Limits, account: Account | None = None, *, is_for_all: bool = False
    ) -> "Loan":
        """It counts against the person's share, unless it `is_for_all`."""
        slot = self.slots.slot(limits.lane, None if is_for_all else person_of(account))
        return Loan(self, slot, purpose, limits, account)

    async def lend(self, slot: Slot, purpose: Purpose, limits: Limits, account: Account | None) -> Session:
        """Waits for the slot."""
        try:
            await slot.take(limits)
            return Session(self._take_idle() or await self._connect(), purpose, limits, self._reconnect, account)
        except BaseException:
            slot.release()
            raise

    async def take_back(self, session: Session, slot: Slot, *, wait: bool) -> None:
        """Rolls back. If a statement must be stopped first, `wait` says whether to do that now or in the background."""
        if session.is_running or not session.is_reusable:
            task = asyncio.create_task(self._wind_up(session, slot))
            self._winding_up.add(task)
            task.add_done_callback(self._winding_up.discard)
            if wait:
                await asyncio.shield(task)
        else:
            session.roll_back()
            self._release(session, slot)

    async def _wind_up(self, session: Session, slot: Slot) -> None:
        try:
            await session.wind_up()
        finally:
            self._release(session, slot)

    def _release(self, session: Session, slot: Slot) -> None:
        if not session.connection.pipeline.is_closed:
            self._idle.append((session.connection, time.monotonic()))
        slot.release()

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

    def __init__(self, pool: Pool, slot: Slot, purpose: Purpose, limits: Limits, account: Account | None) -> None:
        self.slot = slot
        self._pool = pool
        self._purpose = purpose
        self._limits = limits
        self._account = account

    async def __aenter__(self) -> Session:
        self._session = await self._pool.lend(self.slot, self._purpose, self._limits, self._account)
        return self._session

    async def __aexit__(self, _: object, failure: BaseException | None, __: object) -> None:
        # Whoever hears of an error or a cancel may take it that the statement has stopped. Without either, one still
        # runs only if its sink has had enough rows, and the reply need not wait for it.
        await self._pool.take_back(self._session, self.slot, wait=failure is not None)
