"""Finds the regular step, such as a month or a day, at which the values of x follow each other."""

import math
from calendar import monthrange
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from sql_helper.features.charts.places import DAY, HOUR, MINUTE, SECOND, offset_from_utc

_UNITS_OF_TIME = MINUTE, HOUR, DAY, 7 * DAY


class Grid(NamedTuple):
    positions: dict[str, float]
    """By the text of x."""
    step: float | None
    """Between neighbours, if there plainly is one."""
    is_in_months: bool = False


def grid_of_numbers(positions: dict[str, float]) -> Grid:
    apart = distances(set(positions.values()))
    are_counted_off = bool(apart) and median_low(apart) == 1 and all(distance % 1 == 0 for distance in apart)
    return Grid(positions, 1 if are_counted_off else None)


def grid_of_moments(positions: dict[str, float]) -> Grid:
    months = _month_numbers(positions)
    return _grid_of_months(months) if months else _grid_of_time(positions)


def distances(positions: Iterable[float]) -> list[float]:
    return [after - before for before, after in pairwise(sorted(positions))]


def _grid_of_months(months: dict[str, float]) -> Grid:
    step = math.gcd(*map(int, distances(months.values())))
    is_quarters_or_longer = step % 3 == 0
    return Grid(months, step if is_quarters_or_longer else 1, is_in_months=True)


def _grid_of_time(positions: dict[str, float]) -> Grid:
    are_whole_days_apart = len({position % DAY for position in positions.values()}) == 1
    if not are_whole_days_apart:
        # The hour that summer time skips is no gap.
        positions = {text: position - offset_from_utc(text) for text, position in positions.items()}
    apart = distances(set(positions.values()))
    least = min(apart, default=0)
    is_regular = least in _UNITS_OF_TIME and all(distance % least == 0 for distance in apart)
    return Grid(positions, least if is_regular else None)


def _month_numbers(positions: dict[str, float]) -> dict[str, float] | None:
    """If each moment stands for its month: all are on one day of the month, or all on the last."""
    moments = {text: datetime(1970, 1, 1) + timedelta(seconds=place // SECOND) for text, place in positions.items()}
    months: dict[str, float] = {text: 12 * moment.year + moment.month for text, moment in moments.items()}
    has_one_per_month = len(set(months.values())) == len(set(moments.values()))
    on_one_day = len({moment.day for moment in moments.values()}) == 1
    on_last_days = all(moment.day == monthrange(moment.year, moment.month)[1] for moment in moments.values())
    return months if has_one_per_month and (on_one_day or on_last_days) else None
