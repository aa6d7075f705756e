"""Finds out who holds the lock that a job waits for."""

import asyncio
from contextlib import suppress

from sql_helper.catalog.files import sql_file
from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.errors import Error
from sql_helper.jobs.database import Database


async def holders(database: Database, waiter: Session) -> str | None:
    """Raises if no second connection can be had."""
    blockers = own(sql_file("sql_helper.catalog", "blockers"), waiter.profile.pid, waiter.label)
    async with database.pool.session(Purpose.CATALOG, database.limits(Lane.DIAGNOSIS)) as session:
        rows = await session.fetch(blockers, last=True)
    return " and ".join(map(_describe, rows)) or None


def _describe(holder: Record) -> str:
    pid, role, application, state, seconds = holder
    if not pid:
        return "a prepared transaction"
    facts = []
    if role:
        facts.append(f"role {role!r}")
    if application:
        facts.append(f"application {application!r}")
    if state:
        facts.append(state)
    if seconds is not None:
        facts.append(f"transaction open for {seconds} s")
    return f"pid {pid} ({', '.join(facts)})"


class LockWatch:
    """Looks often enough to see any wait that ends in a lock timeout, after which it is too late to ask."""

    def __init__(self, database: Database, session: Session) -> None:
        self._database = database
        self._session = session
        self._interval = max(0.02, session.limits.lock.seconds * 0.4)
        # A timer first, as most statements end long before a task would be needed.
        self._pending: asyncio.TimerHandle | asyncio.Task[None]
        self._pending = asyncio.get_running_loop().call_later(self._interval, self._start)
        self.last_seen: str | None = None

    def cancel(self) -> None:
        self._pending.cancel()

    def _start(self) -> None:
        self._pending = asyncio.create_task(self._look())

    async def _look(self) -> None:
        while True:
            with suppress(Error):
                self.last_seen = await holders(self._database, self._session) or self.last_seen
            await asyncio.sleep(self._interval)
