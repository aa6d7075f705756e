"""Remembers how quick each statement has been, since pg_stat_statements keeps only totals."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

LEAST_CALLS = 3
_CALLS_IN_A_HISTORY = 5
# A spell is what a statement did between two readings. One of few calls could be quick by the luck of its values.
_CALLS_IN_A_SPELL = 20
_MOST_STATEMENTS = 20_000


class Totals(NamedTuple):
    calls: int = 0
    seconds: float = 0
    rows: int = 0
    pages: int = 0

    @property
    def mean(self) -> float:
        return self.seconds / self.calls

    @property
    def rows_a_call(self) -> float:
        return self.rows / self.calls

    @property
    def pages_a_call(self) -> float:
        return self.pages / self.calls

    def since(self, earlier: "Totals") -> "Totals":
        if any(now < then for now, then in zip(self, earlier, strict=True)):
            return self  # the counters were reset meanwhile
        return Totals(*(now - then for now, then in zip(self, earlier, strict=True)))  # type: ignore[arg-type]


Reading = Mapping[int, Totals]
"""By the statement's id."""


@dataclass(frozen=True)
class Watched:
    seconds: float
    first_reading: Reading | None
    waits: Counter[str]
    samples: int


class History:
    """One for each database."""

    def __init__(self) -> None:
        self._last: dict[int, Totals] = {}
        self.best: dict[int, Totals] = {}
        """Each statement's quickest spell."""
        self.has_a_reading = False

    def record(self, reading: Reading) -> Reading:
        """Gives what each statement has done since it was last recorded, once that is enough to judge by."""
        if len(self._last) > _MOST_STATEMENTS:
            self._last.clear()
            self.best.clear()
        self.has_a_reading = True
        spells = {}
        for statement, totals in reading.items():
            self._keep_if_quickest(statement, totals, _CALLS_IN_A_HISTORY)
            spell = totals.since(self._last.setdefault(statement, totals))
            if spell.calls >= LEAST_CALLS:
                self._keep_if_quickest(statement, spell, _CALLS_IN_A_SPELL)
                self._last[statement] = totals
                spells[statement] = spell
        return spells

    def _keep_if_quickest(self, statement: int, spell: Totals, least_calls: int) -> None:
        if spell.calls >= least_calls and spell.mean <= self.best.get(statement, spell).mean:
            self.best[statement] = spell
