"""The bins of a histogram."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple


class Bin(NamedTuple):
    series: str
    start: Decimal
    end: Decimal
    rows: int


def bins(series: Mapping[str, Sequence[Decimal]]) -> list[Bin]:
    """Of one round width for all the series. In decimal arithmetic, so that 0.3 falls in the bin that starts at 0.3."""
    values = [value for part in series.values() for value in part]
    if not values:
        return []
    rough = (max(values) - min(values)) / min(30, math.ceil(2 * len(values) ** (1 / 3)) + 2) or Decimal(1)
    width = next(step for unit in (1, 2, 5, 10) if (step := Decimal(unit).scaleb(rough.adjusted())) >= rough)
    if width < 1 and all(value == value.to_integral_value() for value in values):
        width = Decimal(1)
    counts = Counter((name, math.floor(value / width)) for name, part in series.items() for value in part)
    return [Bin(name, index * width, (index + 1) * width, rows) for (name, index), rows in counts.items()]
