"""The first rows that a read has returned, as evidence."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

Cell = str | None

MOST_ROWS = 500
_ZERO = re.compile(r"-?\$?[0.:]+")


@dataclass
class Returned:
    names: Sequence[str]
    count: int
    first_rows: Iterable[Sequence[Cell]]
    """They are decoded only if a rule asks for them."""

    @cached_property
    def rows(self) -> list[Sequence[Cell]]:
        # A row that was cut for its length may lack cells.
        return [row for row in islice(self.first_rows, MOST_ROWS) if len(row) == len(self.names)]

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.count

    def column(self, place: int) -> list[Cell]:
        return [row[place] for row in self.rows]

    def is_blank(self, place: int) -> bool:
        """All 0 or NULL."""
        return all(cell is None or _ZERO.fullmatch(cell) for cell in self.column(place))

    @cached_property
    def has_a_blank_column(self) -> bool:
        return any(map(self.is_blank, range(len(self.names))))

    @cached_property
    def values(self) -> set[Cell]:
        return {cell for row in self.rows for cell in row}
