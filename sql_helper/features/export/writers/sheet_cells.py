"""PostgreSQL's text for a value, as the number and the number format by which a sheet holds it."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from enum import Enum
from typing import NamedTuple

_MOST_DIGITS = 15
_MOST_DECIMALS = 30
_SMALLEST, _LARGEST = 1e-307, 1e308
_GENERAL_WIDTH = 12
_DAY = timedelta(days=1)
_DAY_ZERO = datetime(1899, 12, 30)
# Excel takes 1900 for a leap year, so programs disagree on the days before this one.
_FIRST_DAY = datetime(1900, 3, 1)
_OFFSET = re.compile(r"[-+][\d:]+$")


class Change(Enum):
    """How a cell differs from its value, in the words of the reply."""

    LONG_NUMBER = (
        "written as text, as a sheet would round a number of more than 15 digits (SUM skips text; round() in SQL)"
    )
    NO_SUCH_NUMBER = "written as text, as a sheet has no NaN, no infinity and no number so large or small"
    NO_SUCH_TIME = "written as text, as a sheet's dates run from March 1900 to 9999, and its day ends before 24:00"
    MICROSECONDS = "cut to the millisecond, which is a sheet's finest time"


class Number(NamedTuple):
    value: float
    format: str
    width: int
    change: Change | None = None


Converter = Callable[[str], Number | Change]
"""A `Change` alone says why the value must stay text."""


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def _decimal(text: str) -> Number | Change:
    if not text[-1].isdigit():
        return Change.NO_SUCH_NUMBER
    whole, _, fraction = text.lstrip("-").partition(".")
    needed = fraction.rstrip("0")
    if len((whole + needed).lstrip("0")) > _MOST_DIGITS:
        return Change.LONG_NUMBER
    if len(needed) > _MOST_DECIMALS:
        return _float(text) if float(text) else Change.NO_SUCH_NUMBER
    # 12.50 keeps its zero, but an average such as 4.5000000000000000 does not.
    decimals = len(fraction) if len(whole + fraction) <= _MOST_DIGITS else len(needed)
    number_format = "0." + "0" * decimals if decimals else "0"
    return Number(float(text), number_format, len(whole) + decimals + 2)


def _float(text: str) -> Number | Change:
    """A sheet's numbers are floats too, so it holds every digit, though it shows 15."""
    value = _AllDigits(text)
    if not value or _SMALLEST <= abs(value) < _LARGEST:
        return Number(value, "General", min(len(text), _GENERAL_WIDTH))
    return Change.NO_SUCH_NUMBER


def _date(text: str) -> Number | Change:
    moment = _moment(text)
    if not moment:
        return Change.NO_SUCH_TIME
    return Number((moment - _DAY_ZERO).days, "yyyy-mm-dd", len(text))


def _timestamp(text: str) -> Number | Change:
    moment = _moment(text)
    if not moment:
        return Change.NO_SUCH_TIME
    return _with_clock(moment, "yyyy-mm-dd hh:mm:ss")


def _timestamp_with_zone(text: str) -> Number | Change:
    return _timestamp(_OFFSET.sub("", text))


def _time(text: str) -> Number | Change:
    if text.startswith("24"):
        return Change.NO_SUCH_TIME
    return _with_clock(datetime.combine(_DAY_ZERO, time.fromisoformat(text)), "hh:mm:ss")


def _moment(text: str) -> datetime | None:
    if text.endswith("BC"):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment >= _FIRST_DAY else None


def _with_clock(moment: datetime, number_format: str) -> Number:
    if moment.microsecond:
        number_format += ".000"
    # Cut and not rounded, so that the last moment of a day stays in that day.
    excess = timedelta(microseconds=moment.microsecond % 1000)
    days = (moment - excess - _DAY_ZERO) / _DAY
    return Number(_AllDigits(days), number_format, len(number_format), Change.MICROSECONDS if excess else None)


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(["int2", "int4", "int8", "oid", "numeric"], _decimal),
    **dict.fromkeys(["float4", "float8"], _float),
    "date": _date,
    "time": _time,
    "timestamp": _timestamp,
    "timestamptz": _timestamp_with_zone,
}
