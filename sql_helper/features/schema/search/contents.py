"""What a search knows of the data: JSON keys, common values, and which tables are in use."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation, TableColumn
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.profile import Purpose
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.errors import Error
from sql_helper.features.schema.data.profile import ColumnProfile, Kind, TableProfile, kind_of
from sql_helper.features.schema.data.sample import ROWS, SampleRequest, sample
from sql_helper.features.schema.data.statistics import StatisticsQuery
from sql_helper.features.schema.search.terms import is_stop_word
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job
from sql_helper.text import words
from sql_helper.text.documents import ANY_ELEMENT

_MOST_WORDS = 6
_MOST_SAMPLES = 40
_SAMPLE_SECONDS = 0.4
_SAMPLED_VALUES = 500
_STATISTICS_SECONDS = 3


class HeldValue(NamedTuple):
    relation: Relation
    column: str
    value: str


class Usage(NamedTuple):
    rows: int
    scans: int


class Contents:
    def __init__(
        self, profiles: Mapping[Relation, TableProfile], use: Mapping[Relation, Usage], left_out: str = ""
    ) -> None:
        self.profiles = profiles
        self.use = use
        self.left_out = left_out
        self._by_words: dict[str, list[HeldValue]] = defaultdict(list)
        for held in self.values_of(profiles):
            parts = words.split(held.value)
            if len(parts) <= _MOST_WORDS and not all(part.isdigit() or is_stop_word(part) for part in parts):
                self._by_words["".join(parts)].append(held)

    def values_of(self, relations: Iterable[Relation]) -> Iterator[HeldValue]:
        for relation in relations:
            for name, column in _columns_of(self.profiles, relation).items():
                yield from (HeldValue(relation, name, value) for value in column.values)

    def values_in(self, question: str) -> list[HeldValue]:
        """The values that the question spells out in full."""
        runs = words.runs(words.split(question), _MOST_WORDS)
        return [held for run in sorted(runs) for held in self._by_words.get(run, ())]

    def json_keys(self, relation: Relation) -> set[str]:
        keys: set[str] = set()
        for column in _columns_of(self.profiles, relation).values():
            keys.update(*column.paths)
        return keys - {ANY_ELEMENT}


def _columns_of(profiles: Mapping[Relation, TableProfile], relation: Relation) -> Mapping[str, ColumnProfile]:
    return profiles[relation].columns if relation in profiles else {}


async def read_contents(job: Job, snapshot: Snapshot) -> Contents:
    """One round trip, and two more if there are small tables to sample."""
    tables = [relation for relation in snapshot.listed if relation.relkind in "rpm"]
    statistics = await asyncio.to_thread(StatisticsQuery, [table for table in tables if table.rows], in_full=False)
    counters = own(sql_file(__package__, "use"), [member.oid for table in tables for member in table.family()])
    async with borrow(job, Purpose.CATALOG, job.database.limits()) as session:
        steps = [step for query in (statistics.query, counters) for step in session.aside(query, _STATISTICS_SECONDS)]
        found, counted = await session.try_send(*steps, last=True)
    profiles = await asyncio.to_thread(lambda: statistics.profiles([] if found.error else found.records))
    use = _use(snapshot, [] if counted.error else counted.records)
    samples = await sample(job, _to_sample(snapshot, profiles, use), _SAMPLE_SECONDS)
    for relation, seen in samples.items():
        if not isinstance(seen, Error):
            profiles[relation] = TableProfile({**_columns_of(profiles, relation), **seen.columns})
    left_out = "JSON keys and values, as the statistics could not be read in time" if found.error else ""
    return await asyncio.to_thread(Contents, profiles, use, left_out)


def _use(snapshot: Snapshot, records: Sequence[Record]) -> dict[Relation, Usage]:
    use: dict[Relation, Usage] = {}
    for oid, live_rows, scans in records:
        member = snapshot.by_oid[oid]
        so_far = use.get(member.root, Usage(0, 0))
        use[member.root] = Usage(so_far.rows + max(live_rows, member.own_rows or 0), so_far.scans + scans)
    return use


def _to_sample(
    snapshot: Snapshot, profiles: Mapping[Relation, TableProfile], use: Mapping[Relation, Usage]
) -> dict[Relation, SampleRequest]:
    """What statistics leave out: most of a lookup table's names, `json`, and tables that were never analysed."""
    wanted = {}
    tables = [relation for relation in snapshot.listed if relation.relkind in "rpm"]
    for table in sorted(tables, key=lambda table: -use.get(table, Usage(0, 0)).rows):
        known = _columns_of(profiles, table)
        is_small = use.get(table, Usage(0, 0)).rows < ROWS
        columns = [
            column for column in table.columns if _is_worth_sampling(table, column, known.get(column.name), is_small)
        ]
        if columns:
            wanted[table] = SampleRequest(columns, _SAMPLED_VALUES)
        if len(wanted) == _MOST_SAMPLES:
            break
    return wanted


def _is_worth_sampling(table: Relation, column: TableColumn, known: ColumnProfile | None, is_small: bool) -> bool:
    kind = kind_of(column.type)
    if kind is Kind.JSON:
        return not known or known.lacks_its_paths
    if kind is not Kind.TEXT or table.is_private(column.name):
        return False
    return not known or (is_small and 0 < len(known.values) < known.distinct <= _SAMPLED_VALUES)
