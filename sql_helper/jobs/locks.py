"""Finds out who holds the lock that a job waits for."""

import asyncio
from contextlib import suppress

from sql_helper.catalog.queries import query
from sql_helper.db.limits import Lane
from sql_helper.db.session import Session
from sql_helper.errors import Error
from sql_helper.jobs.database import Database


async def holders(database: Database, waiter: Session) -> str | None:
    """Raises if no second connection can be had."""
    async with database.pool.transaction(database.limits(Lane.DIAGNOSIS)) as session:
        rows = await session.fetch(query("sql_helper.catalog", "blockers"), waiter.pid, waiter.label)
    described = []
    for pid, role, application, state, seconds in rows:
        facts = [role and f"role {role!r}", application and f"application {application!r}", state]
        facts.append(seconds is not None and f"transaction open for {seconds} s")
        described.append(f"pid {pid} ({', '.join(filter(None, facts))})" if pid else "a prepared transaction")
    return " and ".join(described) or None


class Watch:
    """Looks often enough to see any wait that ends in a lock timeout, after which it is too late to ask."""

    def __init__(self, database: Database, session: Session) -> None:
        self._database, self._session = database, session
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
