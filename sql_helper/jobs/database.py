"""One configured database, with everything that is kept about it between calls."""

from dataclasses import dataclass, field

from sql_helper.catalog.facts import KnownFacts
from sql_helper.db.limits import Lane, Limits, Timeout
from sql_helper.db.pool import Pool
from sql_helper.settings import Settings, variable


@dataclass
class Database:
    name: str
    settings: Settings
    pool: Pool
    known_facts: KnownFacts = field(default_factory=KnownFacts)

    def limits(self, lane: Lane = Lane.SHORT) -> Limits:
        statement = "long_query_timeout_seconds" if lane is Lane.LONG else "query_timeout_seconds"
        return Limits(lane, self._timeout(statement), self._timeout("lock_timeout_seconds"))

    def _timeout(self, setting: str) -> Timeout:
        return Timeout(getattr(self.settings, setting), variable(setting))
