"""Parts the series that cannot share a scale."""

from sql_helper.features.charts.series import Data, Series

# A series that is this many times smaller than another would lie flat beside it.
_DWARFED = 20
_KINDS_WITH_ONE_SCALE = "stacked_bar", "heatmap"


def panels(data: Data) -> list[Series]:
    """In the order of their columns, or else the largest first."""
    if data.kind in _KINDS_WITH_ONE_SCALE:
        return [data.series]
    sizes = {name: max(abs(point.y or 0) for point in points) for name, points in data.series.items()}
    largest = max(sizes.values(), default=0)
    # A series of zeros is flat on any scale.
    sizes = {name: size or largest for name, size in sizes.items()}
    scale_of = {}
    scale = largest
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        if sizes[name] * _DWARFED < scale:
            scale = sizes[name]
        scale_of[name] = scale
    by_scale: dict[float, Series] = {}
    for name, points in data.series.items():
        by_scale.setdefault(scale_of[name], {})[name] = points
    if data.split_name:
        return [by_scale[scale] for scale in sorted(by_scale, reverse=True)]
    return list(by_scale.values())
