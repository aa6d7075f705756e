"""What a check is given, and what it may answer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from sql_helper.catalog.queries import query
from sql_helper.db.limits import Lane, Timeout
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.jobs.job import Job
from sql_helper.jobs.transaction import transaction
from sql_helper.results.findings import Finding
from sql_helper.sql import quote

_STATEMENT = Timeout(10, "diagnose_database")
_LOCK = Timeout(0.25, "diagnose_database")
# The checks change nothing, so each can fall back to the same savepoint.
_SETUP = "SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; SAVEPOINT before_check"


@dataclass(frozen=True)
class Unchecked:
    """All or part of a check could not be made."""

    why: str
    fix: str = ""


Results = AsyncIterator[Finding | Unchecked | str]
"""A string is a line of background."""


class Probe:
    role: str
    """Quoted."""
    is_standby: bool
    counts_activity: bool
    autovacuums: bool

    def __init__(self, job: Job, thresholds: Thresholds) -> None:
        self.thresholds = thresholds
        self._job = job
        self._transaction = AsyncExitStack()
        self._session: Session | None = None

    async def look_around(self) -> None:
        [(role, self.is_standby, self.counts_activity, self.autovacuums)] = await self.rows("server")
        self.role = quote.identifier(role)

    async def rows(self, name: str, *values: object, schema: str = "") -> Sequence[Any]:
        """Runs a file's query, with `schema` for its `{schema}`. A failure leaves the transaction usable."""
        session = self._session or await self._begin()
        try:
            return await session.fetch(query(__package__, name).replace("{schema}", schema), *values)
        except Error as error:
            if error.code is not Code.CONNECTION_FAILED:
                await session.execute("ROLLBACK TO before_check")
            raise

    async def release(self) -> None:
        """Ends the transaction, and so its locks. The next query begins another."""
        self._session = None
        await self._transaction.aclose()

    def needs_statistics_role(self, why: str) -> Unchecked:
        return Unchecked(why, f"GRANT pg_read_all_stats TO {self.role};")

    async def _begin(self) -> Session:
        usual = self._job.database.limits(Lane.DIAGNOSIS)
        limits = usual._replace(statement=min(usual.statement, _STATEMENT), lock=min(usual.lock, _LOCK))
        session = await self._transaction.enter_async_context(transaction(self._job, limits))
        await session.execute(_SETUP)
        self._session = session
        return session


NOT_COUNTING = Unchecked("track_counts is off", "ALTER SYSTEM SET track_counts = on; SELECT pg_reload_conf();")
ONLY_ON_PRIMARY = Unchecked("a standby does not have the primary's counters", "Diagnose the primary.")
