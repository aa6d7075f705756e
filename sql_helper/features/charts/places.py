"""Where a value stands on an axis. A moment is a number of milliseconds, on a clock that has no zone."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from sql_helper.features.charts.roles import NUMERIC_TYPES, unfit
from sql_helper.results.copy_text import Column

Axis = Literal["quantitative", "temporal", "nominal"]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_TEMPORAL_TYPES = "date", "timestamp", "timestamptz", "time"
_MONTH = re.compile(r"[12]\d{3}-(0[1-9]|1[0-2])")
_DATE_KEY = re.compile(r"(?P<year>(19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)?")
_OFFSET = re.compile(r"(?<=:\d\d)(\.\d+)?[-+][\d:]+$")


def axis_of(column: Column, texts: Sequence[str | None]) -> Axis:
    if column.is_one_of(*_TEMPORAL_TYPES):
        return "temporal"
    # Months and days often come as text, from to_char(), or as a warehouse's keys, such as 20240131.
    known = [text for text in texts if text is not None]
    if known and all(_is_month_or_day(text) for text in known):
        return "temporal"
    return "quantitative" if column.is_one_of(*NUMERIC_TYPES) else "nominal"


def number(text: str | None) -> float | None:
    """None for what cannot be drawn."""
    if text is None or not math.isfinite(float(text)):
        return None
    return float(text)


def milliseconds(text: str | None) -> float | None:
    """Of the clock as PostgreSQL shows it."""
    if text is None or "infinity" in text:
        return None
    is_time_of_day = text[2] == ":"
    if is_time_of_day:
        hours, minutes, seconds = map(float, text.split(":"))
        return hours * HOUR + minutes * MINUTE + seconds * SECOND
    moment = _moment(text)
    if not moment:
        raise unfit(f"the date {text[:40]} cannot be placed on an axis", "Use years 1 to 9999.")
    return moment.replace(tzinfo=UTC).timestamp() * SECOND


def offset_from_utc(text: str) -> float:
    offset = datetime.fromisoformat(text).utcoffset() if _OFFSET.search(text) else None
    return offset.total_seconds() * SECOND if offset else 0


def without_offset(text: str) -> str:
    return _OFFSET.sub(r"\1", text)


def _is_month_or_day(text: str) -> bool:
    is_iso = _MONTH.match(text) and len(text) in (7, 10)
    return bool((is_iso or _DATE_KEY.fullmatch(text)) and _moment(text))


def _moment(text: str) -> datetime | None:
    key = _DATE_KEY.fullmatch(text)
    if key:
        text = f"{key['year']}-{key['month']}-{key['day'] or '01'}"
    elif _MONTH.fullmatch(text):
        text += "-01"
    try:
        return datetime.fromisoformat(without_offset(text))
    except ValueError:
        return None
