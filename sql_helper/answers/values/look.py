"""The look that tells which values match nothing, and fetches those that are most like them."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.answers import probes
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.values.comparisons import ValueTest, Written
from sql_helper.answers.values.near import LONGEST_VALUE
from sql_helper.db.records import Record
from sql_helper.sql import quote

_CANDIDATES = 200
_SCANNED_ROWS = 50_000
_LARGE_TABLE = 200_000


class Absent(NamedTuple):
    written: Written
    candidates: Sequence[str]
    rows: int | None
    """How many the column has, if the candidates are all its values."""


def look_for(frame: Frame, test: ValueTest, asked: Sequence[Written], *, are_absent: bool) -> str | None:
    """It gives a row for each value that matches nothing. `are_absent` says that this is known of them already."""
    rows = probes.column_rows(frame, test.ref)
    if not rows:
        return None
    selects = []
    for number, written in enumerate(asked):
        select = f"SELECT {number}, {_candidates(test, written.value)}"
        matches = f"SELECT FROM every WHERE value {test.operator} {quote.literal(written.value)}"
        selects.append(select if are_absent else f"{select} WHERE NOT EXISTS ({matches})")
    first_rows = f"SELECT value::text FROM every WHERE value IS NOT NULL LIMIT {_SCANNED_ROWS}"
    return (
        f"WITH every AS NOT MATERIALIZED (SELECT {test.sql(frame)} AS value FROM {rows}), "
        f"seen AS (SELECT value, count(*) AS n FROM ({first_rows}) AS sample GROUP BY 1) {' UNION ALL '.join(selects)}"
    )


def read_look(asked: Sequence[Written], records: Sequence[Record]) -> list[Absent]:
    found = []
    for number, candidates, rows in records:
        is_all = rows is not None and rows < _SCANNED_ROWS and len(candidates) < _CANDIDATES
        found.append(Absent(asked[number], candidates, rows if is_all else None))
    return found


def _candidates(test: ValueTest, wanted: str) -> str:
    """An array of them, and the number of rows that they were picked from."""
    table, statistics = test.ref.table, test.ref.statistics
    is_large = bool(table and (table.own_rows or 0) > _LARGE_TABLE)
    has_few = bool(statistics and 0 < statistics.distinct <= _CANDIDATES)
    if is_large and not has_few and test.is_plain and test.operator == "=":
        # An index can answer this, and a scan of the first rows would seldom find anything.
        spellings = sorted({wanted.lower(), wanted.upper(), wanted.title(), wanted.strip()})
        variants = ", ".join(map(quote.literal, spellings))
        return f"ARRAY(SELECT value::text FROM every WHERE value IN ({variants}) LIMIT 1), NULL::int"
    return f"ARRAY(SELECT value FROM seen ORDER BY {_likeness(wanted)} LIMIT {_CANDIDATES}), (SELECT sum(n)::int FROM seen)"


def _likeness(wanted: str) -> str:
    """Sort keys that put first what may be near. One typo leaves either half of a value as it was."""
    core = wanted.strip("% ").lower()
    half = max(1, len(core) // 2)
    whole, start, end = (f"strpos(lower(value), {quote.literal(part)})" for part in (core, core[:half], core[-half:]))
    return f"length(value) > {LONGEST_VALUE}, {whole} = 0, {start} + {end} = 0, abs(length(value) - {len(core)})"
