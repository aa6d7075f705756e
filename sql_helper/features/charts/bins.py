"""The bins of a histogram."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from sql_helper.features.charts.series import Series, known

_MOST_BINS = 30


class Bin(NamedTuple):
    series: str
    start: Decimal
    end: Decimal
    rows: int


def bins(series: Series) -> list[Bin]:
    """Of one round width for all the series. In decimal arithmetic, so that 0.3 falls in the bin that starts at 0.3."""
    named_values = [(name, point.exact_y) for name, points in series.items() for point in known(points)]
    if not named_values:
        return []
    width = _round_width([value for _, value in named_values])
    counts = Counter((name, math.floor(value / width)) for name, value in named_values)
    return [Bin(name, index * width, (index + 1) * width, rows) for (name, index), rows in counts.items()]


def _round_width(values: Sequence[Decimal]) -> Decimal:
    wanted_bins = min(_MOST_BINS, math.ceil(2 * len(values) ** (1 / 3)) + 2)
    rough = (max(values) - min(values)) / wanted_bins or Decimal(1)
    round_widths = [Decimal(unit).scaleb(rough.adjusted()) for unit in (1, 2, 5, 10)]
    width = min(width for width in round_widths if width >= rough)
    if width < 1 and all(value == value.to_integral_value() for value in values):
        return Decimal(1)
    return width
