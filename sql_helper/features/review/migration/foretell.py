"""The failures that a table's rows would cause, as far as the planner's statistics tell."""

import math
import operator
import re
from collections.abc import Iterator, Sequence

from sql_helper.features.review.migration.bounds import holds
from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.model import ColumnType, Relation, TablePart, ValueStatistics
from sql_helper.sql import quote
from sql_helper.sql.definitions import Bound

ALL_NULL = ValueStatistics(null_share=1, distinct=0)
ALL_THE_SAME = ValueStatistics(null_share=0, distinct=1)
ALL_DIFFERENT = ValueStatistics(null_share=0, distinct=-1)

_MOST_FLOAT_DIGITS = 300
_INTEGER_BITS = {"int2": 15, "int4": 31, "int8": 63}
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_FORMS_OF_TEXT = {
    **dict.fromkeys(_INTEGER_BITS, r"[-+]?\d[\d_]*|0[xob]\w+"),
    **dict.fromkeys(["numeric", "float4", "float8"], _NUMBER + r"|nan|[-+]?inf(inity)?"),
    **dict.fromkeys(["json", "jsonb"], r'(?s)[-\d{\["].*|true|false|null'),
    "uuid": r"[-{}0-9a-f]{32,}",
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
# The statistics are kept in single precision.
_ROUNDING = 1e-6


def nulls(effects: Effects, table: Relation, members: Sequence[Relation], column: str) -> None:
    name = quote.identifier(column)
    for member, [statistics] in _statistics(effects, members, [column], f"whether {table}.{name} holds NULLs"):
        if statistics is ALL_NULL:
            effects.may_fail(f"{table}.{name} is new, and NULL in every row", "Fill it in first.")
            return
        if statistics.null_share > 0:
            share = f"About {statistics.null_share:.2%} of the rows of {member} are NULL there. Fill those in first."
            effects.may_fail(f"{table}.{name} holds NULLs, by the statistics", share)
            return


def repeats(effects: Effects, table: Relation, columns: Sequence[str]) -> None:
    listed = quote.identifiers(columns)
    question = f"whether ({listed}) repeats in {table}"
    for member, statistics in _statistics(effects, table.with_partitions(), columns, question):
        rows = member.own_rows or 0
        most_values = math.prod(one.distinct_among(rows) for one in statistics)
        least_filled = rows * (1 - sum(one.null_share for one in statistics))
        if rows > 1 and all(one is ALL_THE_SAME for one in statistics):
            effects.may_fail(f"({listed}) is new, and has the same default in every row of {table}")
            return
        if most_values < least_filled - rows * _ROUNDING:
            look = f"SELECT {listed} FROM {table} GROUP BY {listed} HAVING count(*) > 1"
            evidence = f"About {most_values:.0f} values fill {least_filled:.0f} rows of {member}. To see them: {look}"
            effects.may_fail(f"({listed}) has repeated values in {table}, by the statistics", evidence)
            return
        if len(columns) > 1 and not any(one.is_all_different for one in statistics):
            effects.not_checked(question)


def misfits(effects: Effects, table: Relation, column: str, old: ColumnType, new: ColumnType, *, is_cast: bool) -> bool:
    """Tells whether the statistics hold a value that the new type would refuse. A cast cuts long text short."""
    name = f"{table}.{quote.identifier(column)}"
    for _, [statistics] in _statistics(effects, table.family(), [column], f"whether each value of {name} fits {new}"):
        is_limited = new.type.name in ("varchar", "bpchar") and new.limits and not new.is_array
        if is_limited and statistics.longest > new.limits[0] and not is_cast:
            effects.may_fail(f"{name} holds values of {statistics.longest} characters, by the statistics")
            return True
        if not all(fits(value.strip(), new, is_text=old.is_text) for value in statistics.samples):
            effects.may_fail(f"{name} holds values that are not valid as {new}, by the statistics")
            return True
        effects.not_checked(f"whether the values of {name} that the statistics lack fit {new}")
    return False


def breaks_check(effects: Effects, members: Sequence[Relation], check: TablePart) -> None:
    for column, sign, number in check.comparisons:
        for member, value in _samples(members, column):
            if re.fullmatch(_NUMBER, value) and not _COMPARISONS[sign](float(value), number):
                effects.may_fail(f"{member} holds rows that break {check}, by the statistics")
                return


def rows_out_of_place(
    effects: Effects, table: Relation, key: Sequence[str], bound: Bound, *, must_be_inside: bool
) -> None:
    """A new partition's rows must be inside its bounds, and those of the default partition outside."""
    where = "outside" if must_be_inside else "inside"
    samples = _samples(table.family(), key[0]) if len(key) == 1 else ()
    for member, value in samples:
        is_inside = holds(bound, value)
        if is_inside is not None and is_inside != must_be_inside:
            effects.may_fail(f"{member} holds rows {where} the new bounds, by the statistics")
            return
    needs_every_row(effects, table.family(), f"whether {table} holds rows {where} the new bounds")


def _samples(members: Sequence[Relation], column: str) -> Iterator[tuple[Relation, str]]:
    for member in members:
        if column not in member.columns or not member.own_rows:
            continue
        statistics = member.columns[column].statistics
        if statistics:
            yield from ((member, value) for value in statistics.samples)


def needs_every_row(effects: Effects, members: Sequence[Relation], question: str) -> None:
    """Records as not checked a question that only the rows could answer, unless there are none."""
    if any(member.has_storage and member.own_rows != 0 for member in members):
        effects.not_checked(question)


def fits(value: str, new: ColumnType, *, is_text: bool) -> bool:
    """False only where it plainly does not."""
    name = new.type.name
    if new.is_array:
        return not is_text or value.startswith(("{", "["))
    if new.type.is_enum:
        return value in new.type.labels
    if is_text and not re.fullmatch(_FORMS_OF_TEXT.get(name, "(?s).*"), value.lower()):
        return False
    if not re.fullmatch(_NUMBER, value):
        return True
    if name == "numeric" and new.limits:
        whole_digits = new.limits[0] - new.scale
        return abs(float(value)) < 10.0 ** min(whole_digits, _MOST_FLOAT_DIGITS)
    return name not in _INTEGER_BITS or abs(float(value)) <= 2.0 ** _INTEGER_BITS[name]


def _statistics(
    effects: Effects, members: Sequence[Relation], columns: Sequence[str], question: str
) -> Iterator[tuple[Relation, list[ValueStatistics]]]:
    """The columns' statistics in each table that has rows. Without them, `question` is recorded as not checked."""
    for member in members:
        if not member.has_storage or member.own_rows == 0:
            continue
        found = (member.columns[name].statistics for name in columns if name in member.columns)
        known = [statistics for statistics in found if statistics]
        if len(known) == len(columns) and member.own_rows:
            yield member, known
        else:
            effects.not_checked(f"{question}, as no statistics tell")
