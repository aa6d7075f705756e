"""Profiles from a look at a few rows, for what has no statistics: a view, a `json` column, a table never analysed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sql_helper.catalog.model import Relation, TableColumn
from sql_helper.db.records import Record
from sql_helper.errors import Error
from sql_helper.features.schema.data.profile import LONGEST_VALUE, Kind, TableProfile, column_profile, kind_of
from sql_helper.jobs.job import Job
from sql_helper.jobs.looks import look
from sql_helper.sql import quote
from sql_helper.sql.reads import Read, own_read

ROWS = 2000
_MOST_COLUMNS = 100
_DOCUMENTS = 100
_LONGEST_DOCUMENT = 10_000
# Enough for a sample, and spread over enough of a table to show its range.
_PAGES = 100


class SampleRequest(NamedTuple):
    columns: Sequence[TableColumn]
    most_values: int
    pages: int = 0
    """The table's, if they are known."""


async def sample(
    job: Job, wanted: Mapping[Relation, SampleRequest], seconds: float
) -> dict[Relation, TableProfile | Error]:
    asked = {
        relation: what._replace(columns=what.columns[:_MOST_COLUMNS])
        for relation, what in wanted.items()
        if what.columns
    }
    if not asked:
        return {}
    seen = await look(job, [_read(relation, what) for relation, what in asked.items()], seconds)
    samples: dict[Relation, TableProfile | Error] = {}
    for (relation, what), rows in zip(asked.items(), seen, strict=True):
        samples[relation] = rows if isinstance(rows, Error) else _profile(relation, what, rows)
    return samples


def _is_spread(relation: Relation, wanted: SampleRequest) -> bool:
    return wanted.pages > _PAGES and relation.relkind in "rpm"


def _read(relation: Relation, wanted: SampleRequest) -> Read:
    """A row for each column."""
    # The first rows alone would be the oldest. So pages are picked from all over, and then rows from all of those.
    spread = ""
    if _is_spread(relation, wanted):
        spread = f"TABLESAMPLE SYSTEM ({100 * _PAGES / wanted.pages:.9f}) ORDER BY random()"
    names = quote.identifiers(column.name for column in wanted.columns)
    selects = [
        f"SELECT {number}, {_summary(relation, column, wanted)} FROM seen"
        for number, column in enumerate(wanted.columns)
    ]
    rows = f"SELECT {names} FROM {relation} {spread} LIMIT {ROWS}"
    return own_read(f"WITH seen AS MATERIALIZED ({rows}) {' UNION ALL '.join(selects)}", ())


def _summary(relation: Relation, column: TableColumn, wanted: SampleRequest) -> str:
    name, kind = quote.identifier(column.name), kind_of(column.type)
    ends = values = "NULL::text[]"
    distinct = "0"
    if relation.is_secret(column.name):
        kind = Kind.OTHER
    if kind in (Kind.INTEGER, Kind.ORDERED):
        ends = f"ARRAY[min({name})::text, max({name})::text]"
    if kind in (Kind.INTEGER, Kind.TEXT):
        distinct = f"count(DISTINCT {name})"
        is_short = f"length({name}::text) <= {LONGEST_VALUE}"
        most_common = f"GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {wanted.most_values}"
        values = f"ARRAY(SELECT {name}::text FROM seen WHERE {is_short} {most_common})"
    if kind is Kind.JSON:
        is_short = f"length({name}::text) < {_LONGEST_DOCUMENT}"
        values = f"ARRAY(SELECT {name}::text FROM seen WHERE {is_short} LIMIT {_DOCUMENTS})"
    return f"count(*), count({name}), {distinct}, {ends}, {values}"


def _profile(relation: Relation, wanted: SampleRequest, records: Sequence[Record]) -> TableProfile:
    rows = records[0][1]
    is_spread = _is_spread(relation, wanted)
    is_whole = rows < ROWS and not is_spread
    if not rows:
        return TableProfile({}, rows, is_whole, is_spread)
    columns = {}
    for number, _, filled, distinct, ends, values in records:
        column = wanted.columns[number]
        # A table's first rows say nothing of its range.
        if not filled or not (is_whole or is_spread):
            ends = None
        null_share = 1 - filled / rows
        kind = kind_of(column.type)
        columns[column.name] = column_profile(
            relation, column.name, kind, null_share, ends or (), values or (), distinct
        )
    return TableProfile(columns, rows, is_whole, is_spread)
