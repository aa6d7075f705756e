"""Finds where a line must break, because a month, a day or a label has no row."""

import math
from calendar import monthrange
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from sql_helper.features.charts.places import DAY, HOUR, MINUTE, SECOND, offset_from_utc
from sql_helper.features.charts.series import Data, Point

_UNITS_OF_TIME = MINUTE, HOUR, DAY, 7 * DAY
_JITTER = 0.1
_MORE_THAN_A_STEP = 1.5


class _Grid(NamedTuple):
    positions: dict[str, float]
    """By the text of x."""
    step: float | None
    """Between neighbours, if all the series plainly share one."""


def unbroken_runs(data: Data) -> dict[str, list[list[Point]]]:
    """For each series, its points in order, cut wherever a row is missing."""
    positions, shared_step = _grid(data)
    runs: dict[str, list[list[Point]]] = {}
    for name, points in data.series.items():
        ordered = sorted(points, key=lambda point: positions[point.x_text])
        distances = _distances([positions[point.x_text] for point in ordered])
        step = shared_step or _usual_step(distances)
        runs[name] = [[ordered[0]]]
        for point, distance in zip(ordered[1:], distances, strict=True):
            if step and distance > _MORE_THAN_A_STEP * step:
                runs[name].append([])
            runs[name][-1].append(point)
    return runs


def _grid(data: Data) -> _Grid:
    if data.axis == "nominal":
        return _Grid({label: place for place, label in enumerate(data.labels)}, step=1)
    positions = {point.x_text: point.x for points in data.series.values() for point in points}
    if len(set(positions.values())) < 2:
        return _Grid(positions, step=None)
    if data.axis == "quantitative":
        return _grid_of_numbers(positions)
    months = _month_numbers(positions)
    return _grid_of_months(months) if months else _grid_of_time(positions)


def _grid_of_numbers(positions: dict[str, float]) -> _Grid:
    distances = _distances(set(positions.values()))
    are_counted_off = median_low(distances) == 1 and all(distance % 1 == 0 for distance in distances)
    return _Grid(positions, 1 if are_counted_off else None)


def _grid_of_months(months: dict[str, float]) -> _Grid:
    step = math.gcd(*map(int, _distances(months.values())))
    is_quarters_or_longer = step % 3 == 0
    return _Grid(months, step if is_quarters_or_longer else 1)


def _grid_of_time(positions: dict[str, float]) -> _Grid:
    are_whole_days_apart = len({position % DAY for position in positions.values()}) == 1
    if not are_whole_days_apart:
        # The hour that summer time skips is no gap.
        positions = {text: position - offset_from_utc(text) for text, position in positions.items()}
    distances = _distances(set(positions.values()))
    least = min(distances, default=0)
    is_regular = least in _UNITS_OF_TIME and all(distance % least == 0 for distance in distances)
    return _Grid(positions, least if is_regular else None)


def _month_numbers(positions: dict[str, float]) -> dict[str, float] | None:
    """If each moment stands for its month: all are on one day of the month, or all on the last."""
    moments = {text: datetime(1970, 1, 1) + timedelta(seconds=place // SECOND) for text, place in positions.items()}
    months: dict[str, float] = {text: 12 * moment.year + moment.month for text, moment in moments.items()}
    has_one_per_month = len(set(months.values())) == len(set(moments.values()))
    on_one_day = len({moment.day for moment in moments.values()}) == 1
    on_last_days = all(moment.day == monthrange(moment.year, moment.month)[1] for moment in moments.values())
    return months if has_one_per_month and (on_one_day or on_last_days) else None


def _usual_step(distances: Sequence[float]) -> float | None:
    """None for readings at odd times, between which nothing can be said to be missing."""
    if len(distances) < 3:
        return None
    step = median_low(distances)
    alike = [distance for distance in distances if math.isclose(distance, step, rel_tol=_JITTER)]
    return step if 2 * len(alike) > len(distances) else None


def _distances(positions: Iterable[float]) -> list[float]:
    return [after - before for before, after in pairwise(sorted(positions))]
