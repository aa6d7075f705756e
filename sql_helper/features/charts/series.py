"""Turns rows into series of points, or says how the query must change to be drawn."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.results.copy_text import Column

MOST_SERIES = 10
MOST_BARS = 60
_NUMERIC = "int2", "int4", "int8", "float4", "float8", "numeric"
_TEMPORAL = "date", "timestamp", "timestamptz", "time"

Axis = Literal["quantitative", "temporal", "nominal"]
Row = Sequence[str | None]


class Point(NamedTuple):
    x: float | str
    y: float | None
    x_text: str
    y_text: str | None


@dataclass
class Data:
    x_name: str
    axis: Axis
    y_names: list[str]
    split_name: str = ""
    series: dict[str, list[Point]] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    """The values of x as text, in the order of the query."""
    unplaced: int = 0
    """Rows whose x is NULL or infinite."""


def arrange(kind: str, columns: Sequence[Column], rows: Sequence[Row]) -> Data:
    first = 0 if kind == "histogram" else 1
    measures = [index for index in range(first, len(columns)) if columns[index].is_one_of(*_NUMERIC)]
    labels = [index for index in range(first, len(columns)) if index not in measures]
    if not measures:
        wanted = "a numeric column" if kind == "histogram" else "a numeric column after the first, which is x"
        raise _unfit(
            f"a {kind} chart needs {wanted}",
            "Add one, or cast it with ::numeric. To count dates, GROUP BY and use bar.",
        )
    if len(labels) > 1:
        listed = ", ".join(columns[index].name for index in labels)
        raise _unfit(
            f"only one column can split the series, but {listed} are not numeric", "Drop some, or join them with ||."
        )
    x = columns[measures[0] if kind == "histogram" else 0]
    axis: Axis = (
        "nominal"
        if kind == "bar"
        else "quantitative"
        if x.is_one_of(*_NUMERIC)
        else "temporal"
        if x.is_one_of(*_TEMPORAL)
        else "nominal"
    )
    data = Data(x.name, axis, [columns[index].name for index in measures], columns[labels[0]].name if labels else "")
    names = [name if data.y_names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(data.y_names, 1)]
    for row in rows:
        split = [_shown(row[labels[0]])] if labels else []
        place = "" if kind == "histogram" else _place(row[0], axis)
        if place is None:
            data.unplaced += 1
            continue
        for index, name in zip(measures, names, strict=True):
            series = ": ".join(split + [name] * (len(measures) > 1 or not split))
            data.series.setdefault(series, []).append(Point(place, _number(row[index]), _shown(row[0]), row[index]))
    data.labels = list(dict.fromkeys(_shown(row[0]) for row in rows)) if axis == "nominal" else []
    _check(kind, data)
    return data


def _check(kind: str, data: Data) -> None:
    if len(data.series) > MOST_SERIES:
        raise Error(
            Code.TOO_LARGE,
            f"{len(data.series)} series are more than the {MOST_SERIES} that can be told apart",
            next_step="Keep the largest, and aggregate the rest as 'other' with CASE and GROUP BY.",
        )
    places = {point.x for points in data.series.values() for point in points}
    bars = sum(map(len, data.series.values())) if kind == "bar" else 0
    if data.axis == "nominal" and (len(places) > MOST_BARS or bars > 3 * MOST_BARS):
        raise Error(
            Code.TOO_LARGE,
            f"{len(places)} labels in {len(data.series)} series pass the limit of {MOST_BARS} labels and {3 * MOST_BARS} bars",
            next_step="Aggregate with GROUP BY, or keep the top ones with ORDER BY and LIMIT. For dates, use line.",
        )
    for points in data.series.values() if kind in ("line", "bar") else ():
        # When summer time ends, two moments have the same clock.
        if len({point.x_text if data.axis == "temporal" else point.x for point in points}) < len(points):
            raise _unfit(
                f"several rows have the same {data.x_name}, and would hide each other",
                "Aggregate with GROUP BY, or use scatter.",
            )


def _place(text: str | None, axis: Axis) -> float | str | None:
    if axis == "nominal":
        return _shown(text)
    if axis == "quantitative":
        return _number(text)
    if text and text[2] == ":":
        return 1000 * sum(float(part) * unit for part, unit in zip(text.split(":"), (3600, 60, 1), strict=True))
    try:
        # The clock as PostgreSQL shows it, drawn on a scale that has no zone of its own.
        clock = datetime.fromisoformat(re.sub(r"(?<=:\d\d)(\.\d+)?[-+][\d:]+$", r"\1", text or ""))
    except ValueError:
        if text is None or "infinity" in text:
            return None
        raise _unfit(f"the date {text[:40]} cannot be placed on an axis", "Use years 1 to 9999.") from None
    return clock.replace(tzinfo=UTC).timestamp() * 1000


def _number(text: str | None) -> float | None:
    return number if text is not None and math.isfinite(number := float(text)) else None


def _shown(text: str | None) -> str:
    return "NULL" if text is None else "'NULL'" if text == "NULL" else text


def _unfit(message: str, advice: str) -> Error:
    return Error(Code.INVALID_ARGUMENT, message, next_step=advice)
