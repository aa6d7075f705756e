"""One configured database, with everything that is kept about it between calls."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar, cast

from sql_helper.account import Account
from sql_helper.caching import cached
from sql_helper.catalog.cache import SnapshotCache
from sql_helper.catalog.tables import TableCache
from sql_helper.catalog.type_names import TypeName
from sql_helper.db.limits import Lane, Limits, Timeout
from sql_helper.db.pool import Pool
from sql_helper.jobs.verdicts import VerdictCache
from sql_helper.settings import DatabaseConfig, variable
from sql_helper.sql.local_settings import Setting, naming

T = TypeVar("T")

_CLOSE_SECONDS = 0.3
_MOST_SCOPES = 8


@dataclass(frozen=True)
class Scope:
    """What is known of names under one role and search path."""

    verdicts: VerdictCache
    tables: TableCache


class Database:
    def __init__(self, config: DatabaseConfig) -> None:
        self.name = config.name
        self.description = config.description
        self.settings = config.settings
        self._others = config.others
        self.target = config.target
        self.pool = Pool(config.target, self.settings.password_command, self.settings.max_connections)
        self.verdicts = VerdictCache(self.settings.allow_functions)
        self.schema = SnapshotCache()
        self.tables = TableCache()
        self._other_scope = cached(_MOST_SCOPES)(self._new_scope)
        self.built_in_types: dict[int, TypeName] = {}
        self._memories: dict[type, object] = {}
        short = self._timeout("query_timeout_seconds")
        long = self._timeout("long_query_timeout_seconds")
        lock = self._timeout("lock_timeout_seconds")
        self._limits = {lane: Limits(lane, long if lane is Lane.LONG else short, lock) for lane in Lane}

    def admits(self, account: Account | None) -> bool:
        return account is None or self.name in account.databases

    def others_for(self, account: Account | None) -> list[str]:
        """The names of the databases that this caller may use beside it."""
        return [name for name in self._others if account is None or name in account.databases]

    def limits(self, lane: Lane = Lane.SHORT) -> Limits:
        return self._limits[lane]

    def scope(self, settings: Sequence[Setting]) -> Scope:
        """What a read learns under a role or a search path of its own is kept from all others."""
        key = naming(settings)
        return self._other_scope(key) if key else Scope(self.verdicts, self.tables)

    def memory(self, kind: type[T]) -> T:
        """What a feature keeps about this database between calls. It is made on first need."""
        if kind not in self._memories:
            self._memories[kind] = kind()
        return cast(T, self._memories[kind])

    def _new_scope(self, _key: object) -> Scope:
        return Scope(VerdictCache(self.settings.allow_functions), TableCache())

    def _timeout(self, setting: str) -> Timeout:
        return Timeout(getattr(self.settings, setting), variable(setting))


@asynccontextmanager
async def open_database(config: DatabaseConfig) -> AsyncIterator[Database]:
    """Connects to nothing: the first session does."""
    database = Database(config)
    try:
        yield database
    finally:
        await database.pool.close(_CLOSE_SECONDS)
