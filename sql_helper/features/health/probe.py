"""What a check is given, and what it may answer."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass

from sql_helper.catalog.files import filled, sql_file
from sql_helper.db.batch import Batch
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.features.health.history import History, Watched
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.results.findings import Finding
from sql_helper.sql import quote


@dataclass(frozen=True)
class Unchecked:
    """All or part of a check could not be made."""

    why: str
    fix: str = ""


Results = AsyncIterator[Finding | Unchecked | str]
"""A string is a line of background."""


class Probe:
    """The checks run side by side, and the queries of each round go out in one flight."""

    def __init__(
        self, batch: Batch, thresholds: Thresholds, server: Record, history: History, watched: Watched | None
    ) -> None:
        self.batch = batch
        self.thresholds = thresholds
        self.history = history
        self.watched = watched
        role, self.is_standby, self.counts_activity, self.autovacuums = server
        self.role = quote.identifier(role)

    async def rows(self, name: str, *values: object, schema: str = "") -> Sequence[Record]:
        """Runs a file's query, with `schema` for its `{schema}` and recorded.sql for its `{recorded}`."""
        # PostgreSQL checks the right to call a function even in a branch that is not taken.
        wal_position = "pg_catalog.pg_last_wal_replay_lsn()" if self.is_standby else "pg_catalog.pg_current_wal_lsn()"
        sql = filled(sql_file(__package__, name), recorded=sql_file(__package__, "recorded"))
        sql = filled(sql, schema=schema, wal_position=wal_position)
        return await self.batch.fetch(own(sql, *values))

    async def rows_for_each(self, name: str, values: Iterable[object]) -> list[Record]:
        """Runs a file's query once for each value, each time in a transaction of its own."""
        results = await self.batch.fetch_all(own(sql_file(__package__, name), value) for value in values)
        return [row for rows in results for row in rows]

    @property
    def lacks_counters(self) -> Unchecked | None:
        """Why the tables' counters of scans and changes tell nothing here, if they do not."""
        if self.is_standby:
            return _ONLY_ON_PRIMARY
        return None if self.counts_activity else NOT_COUNTING

    def needs_statistics_role(self, why: str) -> Unchecked:
        return Unchecked(why, f"GRANT pg_read_all_stats TO {self.role};")


Check = Callable[[Probe], Results]

NOT_COUNTING = Unchecked("track_counts is off", "ALTER SYSTEM SET track_counts = on; SELECT pg_reload_conf();")
_ONLY_ON_PRIMARY = Unchecked("a standby does not have the primary's counters", "Diagnose the primary.")
