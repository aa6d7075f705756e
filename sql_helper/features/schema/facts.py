"""Reads what describe_tables says of some relations beyond the snapshot: their details, and what their data holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation
from sql_helper.db.batch import Batch
from sql_helper.db.query import own
from sql_helper.errors import Error, SqlState
from sql_helper.features.schema.data.profile import Kind, TableProfile, kind_of
from sql_helper.features.schema.data.sample import SampleRequest, sample
from sql_helper.features.schema.data.statistics import StatisticsQuery
from sql_helper.features.schema.data.wording import MOST_VALUES
from sql_helper.jobs.job import Job
from sql_helper.jobs.looks import why_unseen

Details = Mapping[str, Any]

_SAMPLE_SECONDS = 0.5
# Statistics are too old to show once the table has grown by this factor.
_OUTGROWN = 1.2


@dataclass
class DescribedTable:
    relation: Relation
    details: Details | None = None
    """None if it is locked, or has just been dropped."""
    is_locked: bool = False
    profile: TableProfile | None = None
    why_no_profile: str = ""

    @property
    def has_outgrown_its_statistics(self) -> bool:
        return bool(self.details and self.details["pages"] > _OUTGROWN * self.details["analysed_pages"])

    @property
    def rows(self) -> str | None:
        if self.profile and self.profile.is_whole and self.details and not self.details["row_security"]:
            return str(self.profile.rows_seen)
        if not self.details or not self.relation.rows:
            return None
        # As the planner does: rows to a page then, times pages now.
        growth = self.details["pages"] / self.details["analysed_pages"] if self.details["analysed_pages"] else 1
        return f"~{round(self.relation.rows * growth)}"

    def rows_for_each(self, column: str) -> float:
        """How many rows share one of its values. 1 if that is not known."""
        held = self.profile.columns.get(column) if self.profile else None
        if not self.profile or not held or not held.distinct:
            return 1
        rows = self.profile.rows_seen or self.relation.rows or 0
        return rows * (1 - held.null_share) / held.distinct


async def read_facts(batch: Batch, relation: Relation) -> DescribedTable:
    family = [member.oid for member in relation.family()]
    statistics = StatisticsQuery([relation], in_full=True)
    try:
        details, found = await batch.fetch_all(
            [own(sql_file(__package__, "details"), relation.oid, family), statistics.query]
        )
    except Error as error:
        if error.sqlstate != SqlState.LOCK_NOT_AVAILABLE:
            raise
        return DescribedTable(relation, is_locked=True)
    return DescribedTable(
        relation, details[0][0] if details else None, profile=statistics.profiles(found).get(relation)
    )


async def add_samples(job: Job, all_facts: Sequence[DescribedTable]) -> None:
    """Where statistics are missing or stale."""
    wanted = {facts.relation: _wanted(facts) for facts in all_facts}
    samples = await sample(job, wanted, _SAMPLE_SECONDS)
    for facts in all_facts:
        seen = samples.get(facts.relation)
        if isinstance(seen, Error):
            facts.why_no_profile = why_unseen(seen)
        elif seen and facts.profile and not facts.has_outgrown_its_statistics:
            facts.profile = TableProfile({**facts.profile.columns, **seen.columns})
        elif seen:
            facts.profile = seen


def _wanted(facts: DescribedTable) -> SampleRequest:
    relation, details = facts.relation, facts.details
    # Reading a foreign table is a call to another system.
    if not details or relation.relkind == "f" or not details["populated"] or relation.internal:
        return SampleRequest([], 0)
    columns = list(relation.columns)
    if facts.profile and not facts.has_outgrown_its_statistics:
        known = facts.profile.columns
        unread = [column for column in columns if kind_of(column.type) is Kind.JSON and column.name in known]
        columns = [column for column in columns if column.name not in known]
        columns += (column for column in unread if known[column.name].lacks_its_paths)
    return SampleRequest(columns, MOST_VALUES, details["pages"])
