"""Shows the first few rows that a write changes, one to a line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sql_helper.features.writes.changes.images import Change
from sql_helper.features.writes.changes.record import Record, RecordedStatement
from sql_helper.features.writes.target import Target, TargetColumn
from sql_helper.sql import quote
from sql_helper.text import private
from sql_helper.text.wording import count, one_line, shorten

MOST_ROWS = 5
_ROWS_TO_CHOOSE_FROM = 200
_LONGEST_VALUE = 60
_LONGEST_LINE = 400
_CONTEXT = 15
"""Characters that are shown ahead of the first difference in a long value."""
_COLUMNS_FOR_A_KEY = 3


class Unknown:
    """In place of a value that only running the write would give."""


Value = str | Unknown | None


class Sample(NamedTuple):
    before: Mapping[str, str | None] | None
    after: Mapping[str, Value] | None
    """For an UPDATE, only the columns that it changes."""


async def of_record(record: Record, statement: RecordedStatement, label: str) -> list[str]:
    rows = statement.all_rows
    changes = await record.changes(statement, _ROWS_TO_CHOOSE_FROM)
    changes.sort(key=lambda change: change.old == change.new)
    samples = [_sample(statement.target, change) for change in changes[:MOST_ROWS]]
    part = f"{len(samples)} of " if len(samples) < rows else ""
    return _lines(f"{label}: {part}{count(rows, 'row')} in {statement.target.name}", statement.target, samples)


def of_forecast(target: Target, samples: Sequence[Sample], label: str) -> list[str]:
    which = "the first rows" if len(samples) == MOST_ROWS else "the rows"
    return _lines(f"{label}: {which} that match in {target.name}, before any trigger or cascade", target, samples)


def within(lines: Sequence[str], room: int) -> list[str]:
    """As many as fit in so many bytes."""
    shown: list[str] = []
    for line in lines:
        room -= len(line.encode()) + 1
        if room < 0:
            return [*shown, "  (no room for more of the preview)"]
        shown.append(line)
    return shown


def _sample(target: Target, change: Change) -> Sample:
    names = [column.name for column in target.columns]
    before = dict(zip(names, change.old_values, strict=False))
    after = dict(zip(names, change.new_values, strict=False))
    if before and after:
        return Sample(before, {name: value for name, value in after.items() if value != before[name]})
    return Sample(before or None, after or None)


def _lines(heading: str, target: Target, samples: Sequence[Sample]) -> list[str]:
    if not samples:
        return []
    return [one_line(heading, _LONGEST_LINE), *(f"  {shorten(_line(target, each), _LONGEST_LINE)}" for each in samples)]


def _line(target: Target, sample: Sample) -> str:
    key = [part.column for part in target.key]
    key_first = [*key, *(column for column in target.columns if column not in key)]
    if sample.before is None:
        return f"insert {described(target, key_first, sample.after or {})}"
    if sample.after is None:
        return f"delete {described(target, key_first, sample.before)}"
    which = described(target, key or target.columns[:_COLUMNS_FOR_A_KEY], sample.before)
    changed = [column for column in target.columns if column.name in sample.after]
    changes = [
        _old_and_new(target, column, sample.before[column.name], sample.after[column.name]) for column in changed
    ]
    return f"update {which}: {'; '.join(changes) or 'no value changes'}"


def described(target: Target, columns: Sequence[TargetColumn], values: Mapping[str, Value]) -> str:
    """Such as `id=7, name='Ada'`."""
    pairs = [f"{quote.identifier(column.name)}={_shown(target, column, values[column.name])}" for column in columns]
    return ", ".join(pairs)


def _old_and_new(target: Target, column: TargetColumn, old: str | None, new: Value) -> str:
    start = _start_of_excerpt(old, new) if isinstance(old, str) and isinstance(new, str) else 0
    before, after = _shown(target, column, old, start), _shown(target, column, new, start)
    return f"{quote.identifier(column.name)} {before} → {after}"


def _start_of_excerpt(old: str, new: str) -> int:
    """So that the first difference between two long values is shown."""
    alike = 0
    while alike < min(len(old), len(new)) and old[alike] == new[alike]:
        alike += 1
    return alike - _CONTEXT if old != new and alike > _LONGEST_VALUE - _CONTEXT else 0


def _shown(target: Target, column: TargetColumn, value: Value, start: int = 0) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, Unknown):
        return "(known only once it runs)"
    if column.category == "B":
        return "true" if value == "t" else "false"
    if private.is_secret(target.bare_name, column.name) and not column.is_a_time:
        return "(hidden)"
    end = start + _LONGEST_VALUE
    excerpt = f"{'…' if start else ''}{value[start:end]}{'…' if len(value) > end else ''}"
    return excerpt if column.category == "N" and excerpt.isprintable() else quote.shown(excerpt)
