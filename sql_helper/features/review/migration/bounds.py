"""Compares partitions' bounds, where their values are numbers, dates or plain words."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from sql_helper.sql import quote
from sql_helper.sql.definitions import Bound

_ENDLESS = {"minvalue": -math.inf, "maxvalue": math.inf}
_EPOCH = datetime(1970, 1, 1)


def overlap(one: Bound, other: Bound) -> bool | None:
    """None if there is no telling."""
    if one.kind != other.kind:
        return False
    if one.kind == "in":
        return not set(one.values[0]).isdisjoint(other.values[0])
    if one.kind == "with":
        (modulus, remainder), (other_modulus, other_remainder) = _hashing(one), _hashing(other)
        smaller = max(min(modulus, other_modulus), 1)
        return remainder % smaller == other_remainder % smaller
    ends, other_ends = _range(one), _range(other)
    if not ends or not other_ends or ends[2] != other_ends[2]:
        return None
    return ends[0] < other_ends[1] and other_ends[0] < ends[1]


def holds(bound: Bound, value: str) -> bool | None:
    """For a key of one column. None if there is no telling."""
    if bound.kind == "in":
        is_plain = all(re.fullmatch(r"[\w ]+", listed) for listed in (value, *bound.values[0]))
        return value in bound.values[0] or (False if is_plain else None)
    ends, point = _range(bound) if bound.kind == "from" else None, _range(Bound("from", ((value,), (value,))))
    if not ends or not point or ends[2] != point[2]:
        return None
    return ends[0] <= point[0] < ends[1]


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


@lru_cache(maxsize=1 << 14)
def _range(bound: Bound) -> tuple[list[float], list[float], frozenset[str]] | None:
    """Its two ends, and the time zones that they are written in. Only ends in the same zones can be compared."""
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
    return ends[0], ends[1], frozenset(zones - {"None"})
