"""Decides what each column of a result is in a chart."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.results.copy_text import Column
from sql_helper.text.wording import first_few, one_line

KINDS = "line", "bar", "stacked_bar", "scatter", "histogram", "heatmap"
NUMERIC_TYPES = "int2", "int4", "int8", "float4", "float8", "numeric"
MOST_SERIES = 10
_AS_A_NUMBER = {"money": "Cast it with ::numeric", "interval": "Take its seconds with extract(epoch FROM …)"}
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
    for place in splits:
        _check_not_an_amount(columns[place], [row[place] for row in rows])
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


def is_an_id(name: str) -> bool:
    return _last_word(name) == "id"


def unfit(message: str, advice: str) -> Error:
    return Error(Code.INVALID_ARGUMENT, message, next_step=advice)


def _check_not_an_amount(column: Column, texts: list[str | None]) -> None:
    """It would be taken for the names of series, with one row in each."""
    known = [text for text in texts if text is not None]
    if column.is_one_of(*_AS_A_NUMBER) and 2 * len(set(known)) > len(known):
        raise unfit(
            f"{one_line(column.name, 80)} is of type {column.type}, which cannot be drawn",
            f"{_AS_A_NUMBER[column.type]}. If it names the series, cast it with ::text.",
        )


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
    if _last_word(name) in ("year", "yr"):  # but last_year may be an amount
        return all(_YEAR.fullmatch(value or "") for value in values)
    return is_an_id(name)


def _last_word(name: str) -> str:
    return name.lower().rpartition("_")[2]
