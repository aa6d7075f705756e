"""The names that are nearest to a wrong one."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from sql_helper.text import words

T = TypeVar("T")

_MOST_OFFERED = 3
# Out of 100.
_ALIKE = 65
_ABOUT_AS_GOOD = 12
_CONTAINED = 70


def nearest(wrong: str, choices: Iterable[T], name_of: Callable[[T], str] = str, *, least: float = _ALIKE) -> list[T]:
    """Up to three, best first. Case, underscores and plurals make no difference."""
    from rapidfuzz import fuzz, process  # slow to load, and most runs never need it

    def likeness(one: str, other: str, **_: object) -> float:
        ratio = fuzz.ratio(one, other)
        is_contained = min(len(one), len(other)) >= 4 and (one in other or other in one)
        return max(ratio, _CONTAINED + ratio / 10) if is_contained else ratio

    items = list(choices)
    names = [_plain(name_of(item)) for item in items]
    found = process.extract(_plain(wrong[:200]), names, scorer=likeness, limit=_MOST_OFFERED)
    best = max((score for _, score, _ in found), default=0)
    return [items[index] for _, score, index in found if score >= max(least, best - _ABOUT_AS_GOOD)]


def is_typo_of(wrong: str, right: str) -> bool:
    """One slip of a finger. Another number makes another name, as in shard1 and shard2."""
    from rapidfuzz.distance import OSA

    has_same_digits = list(filter(str.isdigit, wrong)) == list(filter(str.isdigit, right))
    return has_same_digits and OSA.distance(wrong.lower(), right.lower()) <= 1


def typos_allowed(word: str) -> int:
    """How many edits may lie between a word and the one that was meant."""
    if len(word) < 4:
        return 0
    return 1 if len(word) < 8 else 2


def offer(names: Iterable[object]) -> str:
    """A question that offers them, or nothing if there are none."""
    listed = " or ".join(dict.fromkeys(map(str, names)))
    return f"Did you mean {listed}?" if listed else ""


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """Offers the nearest of a few fixed names, however far it is."""
    return offer(nearest(wrong, choices, least=0)[:1])


def _plain(name: str) -> str:
    return "".join(words.split(name)) or name
