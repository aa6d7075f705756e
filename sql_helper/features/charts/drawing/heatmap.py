"""A table of coloured cells, each with its value where there is room."""

from sql_helper.features.charts.drawing.axes import CHARACTER_WIDTH, Spec, label_channel, level_or_slanted, number_axis
from sql_helper.features.charts.drawing.labels import labels_for, printable
from sql_helper.features.charts.series import Data, known, values_of

_MOST_WIDTH, _MOST_HEIGHT = 840, 840
_CELL_WIDTH, _CELL_HEIGHT = 72, 28
_DIGIT_WIDTH = CHARACTER_WIDTH - 0.5
_DARK_FROM = 0.55  # of the way to the darkest colour
_RED, _PALE_RED, _NEUTRAL, _PALE_BLUE, _BLUE = "#a50f15", "#fdeee7", "#eeeeee", "#e3eef9", "#08519c"
_SUFFIXES = {"T": 1e12, "B": 1e9, "M": 1e6}


def heatmap(data: Data) -> Spec:
    rows, columns = labels_for(data.series), labels_for(data.labels)
    numbers = values_of(data.series)
    lightest, darkest = _ends_of_scale(numbers)
    cells = []
    for name, points in data.series.items():
        for point in known(points):
            value = float(point.exact_y)
            darkness = abs(value - lightest) / abs(darkest - lightest)
            ink = "white" if darkness > _DARK_FROM else "#222"
            cells.append({"s": rows[name], "x": columns[point.x_text], "y": value, "text": _short(value), "ink": ink})
    width = len(columns) * min(_CELL_WIDTH, _MOST_WIDTH // len(columns))
    height = len(rows) * min(_CELL_HEIGHT, _MOST_HEIGHT // len(rows))
    layers: list[Spec] = [{"mark": {"type": "rect", "stroke": "white"}, "encoding": {"color": _colour(data, numbers)}}]
    longest = max(len(_short(number)) for number in numbers)
    if longest * _DIGIT_WIDTH + 4 <= width / len(columns):
        encoding = {"text": {"field": "text"}, "color": {"field": "ink", "type": "nominal", "scale": None}}
        layers.append({"mark": {"type": "text", "fontSize": 11}, "encoding": encoding})
    bare = {"ticks": False, "domain": False, "labelPadding": 6}
    x = label_channel(data, bare | {"orient": "top"} | level_or_slanted(data, width))
    y = {"field": "s", "title": printable(data.split_name), "scale": {"domain": list(rows.values())}, "axis": bare}
    return {
        "data": {"values": cells},
        "layer": layers,
        "encoding": {"x": x, "y": y},
        "width": width,
        "height": height,
        "resolve": {"scale": {"color": "independent"}},
    }


def _has_both_signs(numbers: list[float]) -> bool:
    return min(numbers) < 0 < max(numbers)


def _ends_of_scale(numbers: list[float]) -> tuple[float, float]:
    """The lightest value and the darkest, which is the furthest from zero."""
    nearest, furthest = min(numbers, key=abs), max(numbers, key=abs)
    if _has_both_signs(numbers) or nearest == furthest:
        return 0, furthest or 1
    return nearest, furthest


def _colour(data: Data, numbers: list[float]) -> Spec:
    lightest, darkest = _ends_of_scale(numbers)
    if _has_both_signs(numbers):
        colours = {-abs(darkest): _RED, 0: _NEUTRAL, abs(darkest): _BLUE}
    elif darkest < 0:
        colours = {darkest: _RED, lightest: _PALE_RED}
    else:
        colours = {lightest: _PALE_BLUE, darkest: _BLUE}
    scale = {"domain": list(colours), "range": list(colours.values())}
    legend = number_axis([*numbers, *colours], 4) | {"gradientLength": 140}
    return {"field": "y", "type": "quantitative", "title": printable(data.y_names[0]), "scale": scale, "legend": legend}


def _short(number: float) -> str:
    """Three digits, or all those before the point up to a million."""
    for suffix, unit in _SUFFIXES.items():
        if 0.9995 * unit <= abs(number) < 999.5 * unit:
            return f"{number / unit:.3g}{suffix}"
    if 100 <= abs(number) < 1e6:
        return f"{number:,.0f}"
    return f"{number:.3g}"
