"""One configured database, with everything that is kept about it between calls."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from sql_helper.catalog.facts import KnownFacts
from sql_helper.catalog.snapshot import SnapshotCache
from sql_helper.db.limits import Lane, Limits, Timeout
from sql_helper.db.pool import Pool
from sql_helper.settings import DatabaseConfig, variable


@dataclass
class WriteMemory:
    """Conveniences only. The ledger alone decides whether a write has happened."""

    turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """By key, so that duplicates wait here and not on a connection each."""
    found_large: deque[tuple[str, int]] = field(default_factory=lambda: deque(maxlen=100))
    """Requests that turned out to need a person's consent, and their rows."""
    next_expiry: float = 0


class Database:
    def __init__(self, config: DatabaseConfig) -> None:
        def timeout(setting: str) -> Timeout:
            return Timeout(getattr(settings, setting), variable(setting))

        settings = self.settings = config.settings
        self.name, self.description = config.name, config.description
        short, long = timeout("query_timeout_seconds"), timeout("long_query_timeout_seconds")
        lock = timeout("lock_timeout_seconds")
        self._limits = {lane: Limits(lane, long if lane is Lane.LONG else short, lock) for lane in Lane}
        self.pool = Pool(config.target, settings.password_command, settings.max_connections, self.limits())
        self.known_facts = KnownFacts()
        self.schema = SnapshotCache()
        self.writes = WriteMemory()

    def limits(self, lane: Lane = Lane.SHORT) -> Limits:
        return self._limits[lane]

    def impatient(self, lock_seconds: float) -> Limits:
        """For work that has something better to do than wait for a lock."""
        limits = self.limits()
        return limits._replace(lock=limits.lock._replace(seconds=min(lock_seconds, limits.lock.seconds)))


@asynccontextmanager
async def open_database(config: DatabaseConfig) -> AsyncIterator[Database]:
    """Connects to nothing: the first transaction does."""
    database = Database(config)
    await database.pool.open()
    try:
        yield database
    finally:
        database.pool.close()
