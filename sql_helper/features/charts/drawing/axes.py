"""Axes whose ticks are round, and never read alike."""

from collections.abc import Sequence
from typing import Any

from sql_helper.features.charts.drawing.labels import labels_for, printable
from sql_helper.features.charts.places import DAY, MINUTE, SECOND
from sql_helper.features.charts.series import Data, Series, values_of

Spec = dict[str, Any]

WIDTH, HEIGHT = 640, 340
CHARACTER_WIDTH = 7
_SHORT_NUMBER = 4  # characters
_ROOM_TO_SLANT = 18  # pixels for each label
_TINY, _HUGE = 1e-5, 1e15
_YEARS = range(1000, 3000)


def value_channel(data: Data, panel: Series, *, ticks: int, from_zero: bool = True) -> Spec:
    channel = {"field": "y", "type": "quantitative", "title": measures_title(data, panel)}
    if from_zero:
        return channel | {"axis": number_axis([0, *values_of(panel)], ticks)}
    return channel | {"axis": number_axis(values_of(panel), ticks), "scale": {"zero": False, "padding": 12}}


def measures_title(data: Data, panel: Series) -> str:
    measures = dict.fromkeys(data.measure_of[name] for name in panel)
    return printable(", ".join(measures))


def label_channel(data: Data, axis: Spec, **scale: float) -> Spec:
    in_order = list(labels_for(data.labels).values())
    title = printable(data.x_name)
    return {"field": "x", "type": "nominal", "title": title, "scale": {"domain": in_order, **scale}, "axis": axis}


def level_or_slanted(data: Data, width: float) -> Spec:
    """For labels along the top or the bottom. Of crowded numbers or dates, only some are shown."""
    longest = max(map(len, labels_for(data.labels).values()))
    room = width / len(data.labels)
    level = {"labelAngle": 0, "labelLimit": 180}
    if (longest + 1) * CHARACTER_WIDTH <= room:
        return level
    thinned = {"labelOverlap": "parity", "ticks": True}
    if data.labels_are_a_scale and (longest <= _SHORT_NUMBER or room < _ROOM_TO_SLANT):
        return level | thinned
    if room < _ROOM_TO_SLANT:
        return level | {"labelAngle": -90, "labelFontSize": 10}
    return level | {"labelAngle": -45}


def number_axis(numbers: Sequence[float], ticks: int = 8, *, may_be_years: bool = False) -> Spec:
    """No tick between whole numbers, and no comma in a year."""
    largest = max(map(abs, numbers))
    if largest >= _HUGE or any(number % 1 for number in numbers):
        if len(set(numbers)) == 1:
            return {"values": [numbers[0]], "format": ",.15~g"}
        if _TINY < largest < _HUGE:
            return {"tickCount": ticks}
        return {"tickCount": ticks, "format": "~g"}
    low, high = int(min(numbers)), int(max(numbers))
    are_years = may_be_years and low in _YEARS and high in _YEARS
    number_format = "d" if are_years else ",d"
    if high - low <= 1.5 * ticks:
        return {"values": list(range(low, high + 1)), "format": number_format}
    return {"tickCount": ticks, "format": number_format}


def bin_axis(width: float) -> Spec:
    return {"format": ",~f" if _TINY < width < _HUGE else "~g"}


def time_axis(places: Sequence[float]) -> Spec:
    """`places` are distinct and in order."""
    span = places[-1] - places[0]
    has_clock = any(place % DAY for place in places)
    # Each format is as fine as the six ticks are close.
    if has_clock and span < 6 * DAY:
        time_format = _clock_format(places)
    elif span > 1800 * DAY:
        time_format = "%Y"
    elif span > 180 * DAY:
        time_format = "%b %Y"
    else:
        time_format = "%b %-d, %Y"
    most_to_mark = 1 if has_clock else 7
    if len(places) <= most_to_mark and span <= 180 * DAY:
        return {"format": time_format, "values": list(places)}
    return {"format": time_format, "tickCount": 6}


def _clock_format(places: Sequence[float]) -> str:
    span = places[-1] - places[0]
    clock = "%H:%M:%S" if span < 10 * MINUTE else "%H:%M"
    if 0 < span < 6 * SECOND:
        clock += ".%L"
    is_time_of_day = places[0] >= 0 and places[-1] <= DAY
    return clock if is_time_of_day else f"%b %-d, {clock}"
