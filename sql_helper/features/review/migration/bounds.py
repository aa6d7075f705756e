"""Compares partitions' bounds, where their values are numbers, dates or plain words."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sql_helper.caching import cached
from sql_helper.sql import quote
from sql_helper.sql.definitions import Bound

_ENDLESS = {"minvalue": -math.inf, "maxvalue": math.inf}
_EPOCH = datetime(1970, 1, 1)


class _Range(NamedTuple):
    start: list[float]
    end: list[float]
    zones: frozenset[str]
    """The time zones that its ends are written in. Only ranges in the same zones can be compared."""


def overlap(one: Bound, other: Bound) -> bool | None:
    """None if there is no telling."""
    if one.kind != other.kind:
        return False
    if one.kind == "in":
        return not set(one.values[0]).isdisjoint(other.values[0])
    if one.kind == "with":
        modulus, remainder = _hashing(one)
        other_modulus, other_remainder = _hashing(other)
        smaller = max(min(modulus, other_modulus), 1)
        return remainder % smaller == other_remainder % smaller
    first, second = _range(one), _range(other)
    if not first or not second or first.zones != second.zones:
        return None
    return first.start < second.end and second.start < first.end


def holds(bound: Bound, value: str) -> bool | None:
    """For a key of one column. None if there is no telling."""
    if bound.kind == "in":
        if value in bound.values[0]:
            return True
        is_plain = all(re.fullmatch(r"[\w ]+", listed) for listed in (value, *bound.values[0]))
        return False if is_plain else None
    if bound.kind != "from":
        return None
    span = _range(bound)
    point = _range(Bound("from", ((value,), (value,))))
    if not span or not point or span.zones != point.zones:
        return None
    return span.start <= point.start < span.end


def as_condition(bound: Bound, key: Sequence[str]) -> str | None:
    """A CHECK that implies the bound, for a key of one column."""
    if len(key) != 1 or not key[0] or bound.kind not in ("from", "in") or "null" in bound.values[0]:
        return None
    column = quote.identifier(key[0])
    terms = [f"{column} IS NOT NULL"]
    if bound.kind == "in":
        terms.append(f"{column} IN ({bound.texts[0]})")
    else:
        ends = zip((">=", "<"), bound.texts, strict=True)
        terms += (f"{column} {operator} {text}" for operator, text in ends if text.lower() not in _ENDLESS)
    return " AND ".join(terms)


def _hashing(bound: Bound) -> tuple[int, int]:
    numbers = dict(re.findall(r"(\w+)\s+(\d{1,10})", " ".join(bound.values[0])))
    return int(numbers.get("modulus", 1)), int(numbers.get("remainder", 0))


@cached(most=1 << 14)
def _range(bound: Bound) -> _Range | None:
    """None if one of its values is neither a number nor a date."""
    zones = set()
    ends: list[list[float]] = [[], []]
    for end, values in zip(ends, bound.values, strict=True):
        for value in values:
            if value in _ENDLESS:
                end.append(_ENDLESS[value])
            elif re.fullmatch(r"-?\d{1,15}(\.\d+)?", value):
                end.append(float(value))
            else:
                try:
                    moment = datetime.fromisoformat(value)
                except ValueError:
                    return None
                zones.add(str(moment.tzinfo))
                end.append((moment.replace(tzinfo=None) - _EPOCH).total_seconds())
    return _Range(ends[0], ends[1], frozenset(zones - {"None"}))
