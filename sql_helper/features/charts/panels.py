"""Parts the series that cannot share a scale."""

from sql_helper.features.charts.series import Data, Series, values_of

# A series that is this many times smaller than another would lie flat beside it.
_DWARFED = 20


def panels(data: Data) -> list[Series]:
    """In the order of their columns, and within a column the largest first."""
    if data.kind == "heatmap":
        return [data.series]
    if data.kind == "stacked_bar":
        # Revenue by category and orders by category do not add up to anything.
        return _by_measure(data) if data.split_name else [data.series]
    by_size = _by_size(data.series)
    stacks = data.kind == "histogram"
    if not data.split_name or (len(by_size) == 1 and not stacks):
        return by_size
    parts = []
    for series in _by_measure(data):
        parts += sorted(_by_size(series), key=_largest, reverse=True)
    return parts


def _by_measure(data: Data) -> list[Series]:
    parts: dict[str, Series] = {}
    for name, points in data.series.items():
        parts.setdefault(data.measure_of[name], {})[name] = points
    return list(parts.values())


def _by_size(series: Series) -> list[Series]:
    largest = _largest(series)
    # A series of zeros is flat on any scale.
    sizes = {name: _largest({name: points}) or largest for name, points in series.items()}
    scale_of = {}
    scale = largest
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        if sizes[name] * _DWARFED < scale:
            scale = sizes[name]
        scale_of[name] = scale
    parts: dict[float, Series] = {}
    for name, points in series.items():
        parts.setdefault(scale_of[name], {})[name] = points
    return list(parts.values())


def _largest(series: Series) -> float:
    return max(map(abs, values_of(series)), default=0)
