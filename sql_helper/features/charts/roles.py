"""Decides what each column of a result is in a chart."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.results.copy_text import Column
from sql_helper.text.wording import first_few

KINDS = "line", "bar", "stacked_bar", "scatter", "histogram", "heatmap"
NUMERIC_TYPES = "int2", "int4", "int8", "float4", "float8", "numeric"
MOST_SERIES = 10
_YEAR = re.compile(r"(19|20)\d\d")

Row = Sequence[str | None]


class Roles(NamedTuple):
    """Places of columns. A histogram has no x, and in a heatmap `split` names the rows."""

    x: int | None
    measures: list[int]
    split: int | None


def assign_roles(kind: str, columns: Sequence[Column], rows: Sequence[Row]) -> Roles:
    if kind == "heatmap":
        return _heatmap_roles(columns)
    x = None if kind == "histogram" else 0
    others = [place for place in range(len(columns)) if place != x]
    measures = [place for place in others if columns[place].is_one_of(*NUMERIC_TYPES)]
    splits = [place for place in others if place not in measures]
    if not measures:
        wanted = "a numeric column" if x is None else "a numeric column after the first, which is x"
        raise unfit(
            f"a {kind} chart needs {wanted}",
            "Add one, or cast it with ::numeric. To count dates, GROUP BY and use bar.",
        )
    if len(splits) > 1:
        listed = first_few([columns[place].name for place in splits])
        raise unfit(
            f"only one column can split the series, but {listed} are not numeric", "Drop some, or join them with ||."
        )
    if splits:
        return Roles(x, measures, splits[0])
    split = _numeric_split(kind, columns, rows, measures)
    return Roles(x, [place for place in measures if place != split], split)


def has_one_value_per_x(kind: str) -> bool:
    return kind not in ("scatter", "histogram")


def unfit(message: str, advice: str) -> Error:
    return Error(Code.INVALID_ARGUMENT, message, next_step=advice)


def _heatmap_roles(columns: Sequence[Column]) -> Roles:
    if len(columns) != 3 or not columns[2].is_one_of(*NUMERIC_TYPES):
        raise unfit(
            "a heatmap needs three columns: the row's label, the column's label, and a number",
            "Select them in that order, such as cohort, month, count(*).",
        )
    return Roles(x=1, measures=[2], split=0)


def _numeric_split(kind: str, columns: Sequence[Column], rows: Sequence[Row], measures: list[int]) -> int | None:
    """A column such as a year, which names the series: it tells apart the rows of one x, or is plainly a key."""
    if len(measures) < 2:
        return None
    values = {place: {row[place] for row in rows} for place in measures}
    # A name has several rows to it, on the whole.
    most_names = min(MOST_SERIES, 2 * len(rows) // 3)
    candidates = [place for place in measures if len(values[place]) <= most_names]
    keys = [place for place in candidates if _is_a_key(columns[place].name, values[place])]
    x_repeats = len({row[0] for row in rows}) < len(rows)
    if has_one_value_per_x(kind) and x_repeats:
        by_likelihood = keys + sorted(candidates, key=lambda place: len(values[place]))
        keys = [place for place in by_likelihood if len({(row[0], row[place]) for row in rows}) == len(rows)]
    return keys[0] if keys else None


def _is_a_key(name: str, values: set[str | None]) -> bool:
    last_word = name.lower().rpartition("_")[2]
    if last_word in ("year", "yr"):  # but last_year may be an amount
        return all(_YEAR.fullmatch(value or "") for value in values)
    return last_word == "id"
