"""One configured database, with everything that is kept about it between calls."""

from sql_helper.catalog.facts import KnownFacts
from sql_helper.catalog.snapshot import SnapshotCache
from sql_helper.db.limits import Lane, Limits, Timeout
from sql_helper.db.pool import Pool
from sql_helper.dsn import Target
from sql_helper.settings import Settings, variable


class Database:
    def __init__(self, name: str, settings: Settings, target: Target) -> None:
        def timeout(setting: str) -> Timeout:
            return Timeout(getattr(settings, setting), variable(setting))

        self.name, self.settings = name, settings
        short, long = timeout("query_timeout_seconds"), timeout("long_query_timeout_seconds")
        lock = timeout("lock_timeout_seconds")
        self._limits = {lane: Limits(lane, long if lane is Lane.LONG else short, lock) for lane in Lane}
        self.pool = Pool(target, settings.max_connections, self.limits())
        self.known_facts = KnownFacts()
        self.schema = SnapshotCache()

    def limits(self, lane: Lane = Lane.SHORT) -> Limits:
        return self._limits[lane]
