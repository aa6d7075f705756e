"""Turns rows into series of points, or says how the query must change to be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.features.charts.places import Axis, axis_of, milliseconds, number
from sql_helper.features.charts.roles import MOST_SERIES, Roles, Row, assign_roles, has_one_value_per_x, is_an_id, unfit
from sql_helper.features.charts.slots import Slots, are_periods, slots_for
from sql_helper.results.copy_text import Column

_MOST_LABELS = 60
_MOST_BARS = 180
_WORDS: dict[str | None, str] = {"t": "true", "f": "false"}
_KINDS_WITH_LABELS = "bar", "stacked_bar", "heatmap"


class Point(NamedTuple):
    x: float
    """On a nominal axis it is 0, and the text gives the place."""
    y: float | None
    x_text: str
    y_text: str | None

    @property
    def exact_y(self) -> Decimal:
        return Decimal(self.y_text or 0)


Series = dict[str, list[Point]]


@dataclass(frozen=True)
class Data:
    kind: str
    x_name: str
    axis: Axis
    y_names: list[str]
    split_name: str
    series: Series
    """In a heatmap, its rows."""
    measure_of: dict[str, str]
    """For each series, the column that has its values."""
    split_of: dict[str, str]
    """For each series, its value in the column that splits them."""
    labels: list[str]
    """The values of a nominal x, in order."""
    labels_are_a_scale: bool
    """They are numbers or dates, which read from left to right."""
    unplaced: int
    """Rows whose x is NULL or infinite."""
    slots: dict[str, Slots] = field(default_factory=dict)
    """By the name of each column that gives labels."""


def arrange(kind: str, columns: Sequence[Column], rows: Sequence[Row]) -> Data:
    roles = assign_roles(kind, columns, rows)
    rows = _with_booleans_as_words(columns, rows)
    x = roles.measures[0] if roles.x is None else roles.x
    natural_axis: Axis = "quantitative" if roles.x is None else _axis(columns, rows, x)
    axis = "nominal" if kind in _KINDS_WITH_LABELS else natural_axis
    if kind == "heatmap":
        rows = _sorted_if_a_scale(rows, columns, x)
    by_series = rows if roles.split is None else _sorted_if_a_scale(rows, columns, roles.split)
    y_names = _numbered([columns[place].name for place in roles.measures])
    series: Series = {}
    measure_of, split_of = {}, {}
    unplaced = 0
    for row in by_series:
        position = 0 if roles.x is None else _position(row[x], axis)
        if position is None:
            unplaced += 1
            continue
        split = "" if roles.split is None else _shown(row[roles.split])
        for place, y_name in zip(roles.measures, y_names, strict=True):
            name = _series_name(split, roles, y_name)
            series.setdefault(name, []).append(Point(position, number(row[place]), _shown(row[x]), row[place]))
            measure_of[name], split_of[name] = y_name, split
    data = Data(
        kind=kind,
        x_name=columns[x].name,
        axis=axis,
        y_names=y_names,
        split_name="" if roles.split is None else columns[roles.split].name,
        series=series,
        measure_of=measure_of,
        split_of=split_of,
        labels=_labels_in_order([_shown(row[x]) for row in rows], series) if axis == "nominal" else [],
        labels_are_a_scale=natural_axis != "nominal",
        unplaced=unplaced,
    )
    _check_size(data)
    _check_repeats(data)
    data = _with_empty_labels(data, natural_axis)
    if kind == "heatmap":
        data = _with_empty_rows(data, _axis(columns, rows, 0))
    return data


def known(points: Sequence[Point]) -> list[Point]:
    return [point for point in points if point.y is not None]


def values_of(series: Series) -> list[float]:
    return [point.y for points in series.values() for point in points if point.y is not None]


def _with_booleans_as_words(columns: Sequence[Column], rows: Sequence[Row]) -> list[Row]:
    places = {place for place, column in enumerate(columns) if column.is_one_of("bool")}
    return [[_WORDS.get(text) if place in places else text for place, text in enumerate(row)] for row in rows]


def _axis(columns: Sequence[Column], rows: Sequence[Row], place: int) -> Axis:
    return axis_of(columns[place], [row[place] for row in rows])


def _with_empty_labels(data: Data, axis: Axis) -> Data:
    slots = _slots(data.x_name, data.labels, axis)
    is_a_scale = data.labels_are_a_scale or are_periods(data.labels)
    return replace(data, labels=slots.labels, labels_are_a_scale=is_a_scale, slots={data.x_name: slots})


def _with_empty_rows(data: Data, axis: Axis) -> Data:
    slots = _slots(data.split_name, list(data.series), axis)
    series = {name: data.series.get(name, []) for name in slots.labels}
    return replace(data, series=series, slots=data.slots | {data.split_name: slots})


def _slots(name: str, labels: list[str], axis: Axis) -> Slots:
    if is_an_id(name) and axis != "temporal":
        return Slots(labels)
    return slots_for(labels, are_numbers=axis == "quantitative")


def _sorted_if_a_scale(rows: Sequence[Row], columns: Sequence[Column], place: int) -> Sequence[Row]:
    """By that column, if it has numbers or dates."""
    axis = _axis(columns, rows, place)

    def nulls_last(row: Row) -> tuple[bool, float]:
        position = _position(row[place], axis)
        return position is None, position or 0

    try:
        return sorted(rows, key=nulls_last)
    except Error:
        return rows  # a date that no axis holds is still a label


def _labels_in_order(texts: list[str], series: Series) -> list[str]:
    """As they first appear. But if the first series lacks one, the order within the others says where it belongs."""
    labels = list(dict.fromkeys(texts))
    if len(labels) > _MOST_LABELS:
        return labels
    earlier: dict[str, set[str]] = {label: set() for label in labels}
    for points in series.values():
        for before, after in pairwise(points):
            earlier[after.x_text].add(before.x_text)
    ordered: list[str] = []
    while labels:
        ready = [label for label in labels if earlier[label].issubset(ordered)]
        # None is ready if the series disagree.
        ordered.append((ready or labels)[0])
        labels.remove(ordered[-1])
    return ordered


def _position(text: str | None, axis: Axis) -> float | None:
    if axis == "quantitative":
        return number(text)
    if axis == "temporal":
        return milliseconds(text)
    return 0


def _series_name(split: str, roles: Roles, y_name: str) -> str:
    if roles.split is None:
        return y_name
    if len(roles.measures) == 1:
        return split
    return f"{split}: {y_name}"


def _numbered(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} {place}" for place, name in enumerate(names, 1)]


def _shown(text: str | None) -> str:
    if text == "NULL":
        return "'NULL'"
    return "NULL" if text is None else text


def _check_size(data: Data) -> None:
    labels, series = len(data.labels), len(data.series)
    if data.kind == "heatmap":
        if max(labels, series) > _MOST_LABELS:
            raise Error(
                Code.TOO_LARGE,
                f"{series} rows by {labels} columns pass a heatmap's limit of {_MOST_LABELS} each way",
                next_step="Aggregate with GROUP BY on coarser values, such as months, or narrow it with WHERE.",
            )
        return
    if series > MOST_SERIES:
        raise Error(
            Code.TOO_LARGE,
            f"{series} series are more than the {MOST_SERIES} that can be told apart",
            next_step="Keep the largest, and aggregate the rest as 'other' with CASE and GROUP BY. Or use heatmap.",
        )
    if labels > _MOST_LABELS and data.kind not in _KINDS_WITH_LABELS:
        raise Error(
            Code.TOO_LARGE,
            f"x is text, and its {labels} labels pass the limit of {_MOST_LABELS}",
            next_step="Give x as a date or a number, such as date_trunc('week', …), or aggregate with GROUP BY.",
        )
    bars = sum(map(len, data.series.values())) if data.kind == "bar" else 0
    if labels > _MOST_LABELS or bars > _MOST_BARS:
        raise Error(
            Code.TOO_LARGE,
            f"{labels} labels in {series} series pass the limit of {_MOST_LABELS} labels and {_MOST_BARS} bars",
            next_step="Aggregate with GROUP BY, or keep the top ones with ORDER BY and LIMIT. For dates, use line.",
        )


def _check_repeats(data: Data) -> None:
    if not has_one_value_per_x(data.kind):
        return
    for points in data.series.values():
        # By their text, as two moments have the same clock when summer time ends. But 1.0 and 1.00 are one number.
        distinct = {point.x if data.axis == "quantitative" else point.x_text for point in points}
        if len(distinct) == len(points):
            continue
        advice = "Aggregate with GROUP BY, or use scatter."
        if len(data.y_names) > 1:
            advice = f"If a numeric column names the series, cast it with ::text. Otherwise: {advice}"
        same = " and ".join(filter(None, [data.split_name, data.x_name]))
        raise unfit(f"several rows have the same {same}, and would hide each other", advice)
