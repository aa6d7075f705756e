"""One panel of lines, dots, bars or bins."""

from collections import Counter, defaultdict
from decimal import Decimal

from sql_helper.features.charts.bins import bins
from sql_helper.features.charts.drawing.axes import (
    HEIGHT,
    WIDTH,
    Spec,
    bin_axis,
    label_channel,
    level_or_slanted,
    measures_title,
    number_axis,
    time_axis,
    value_channel,
)
from sql_helper.features.charts.drawing.labels import labels_for, printable
from sql_helper.features.charts.drawing.legend import legend_labels
from sql_helper.features.charts.gaps import unbroken_runs
from sql_helper.features.charts.series import Data, Point, Series

_LOWEST_PANEL = 130
_LYING_WIDTH, _NARROWEST_PANEL = 520, 170
_LABEL_CHARACTERS = 90  # that fit side by side under upright bars
_FEW_POINTS = 60


def line(data: Data, panel: Series, panels: int) -> Spec:
    runs = unbroken_runs(data)
    values = _values(data, {name: _with_gaps(runs[name]) for name in panel})
    places = len({value["x"] for value in values})
    mark: Spec = {"type": "line", "invalid": "break-paths-show-domains", "strokeWidth": 2 if places < 400 else 1}
    if places <= _FEW_POINTS:
        mark["point"] = {"size": 36}
    elif any(value["y"] is None for value in values):
        mark["point"] = {"size": 10}  # a value between two gaps has no line to show it
    y = value_channel(data, panel, ticks=_ticks(panels))
    return _upright(values, mark, {"x": _x_channel(data), "y": y, "order": {"value": None}}, panels)


def scatter(data: Data, panel: Series, panels: int) -> Spec:
    values = _values(data, panel)
    size = 50 if len(values) < 300 else 18
    opacity = 0.7 if len(values) < 2000 else 0.45
    y = value_channel(data, panel, ticks=_ticks(panels), from_zero=False)
    return _upright(
        values, {"type": "circle", "size": size, "opacity": opacity}, {"x": _x_channel(data), "y": y}, panels
    )


def bars(data: Data, panel: Series, panels: int) -> Spec:
    is_lying = lies_down(data)
    along, across = ("y", "x") if is_lying else ("x", "y")
    axis = {"ticks": False, "labelPadding": 6}
    if not is_lying:
        axis |= level_or_slanted(data, WIDTH)
    # One or two upright bars would fill the frame.
    margin = 0.15 if len(data.labels) > 2 or is_lying else 1.2
    encoding = {
        along: label_channel(data, axis, paddingInner=0.25, paddingOuter=margin),
        across: value_channel(data, panel, ticks=_ticks(panels)),
    }
    if data.kind == "stacked_bar":
        encoding["order"] = {"field": "rank"}
        encoding[across]["axis"] = number_axis(_ends_of_stacks(panel), _ticks(panels))
    else:
        encoding[across]["stack"] = None
        if len(panel) > 1:
            encoding[f"{along}Offset"] = {"field": "s", "sort": None}
    chart = _upright(_values(data, panel), {"type": "bar"}, encoding, panels)
    if is_lying:
        side_by_side = 1 if data.kind == "stacked_bar" else len(set(legend_labels(data).values()))
        chart["height"] = len(data.labels) * max(22, 8 + 9 * side_by_side)
        chart["width"] = max(_LYING_WIDTH // panels, _NARROWEST_PANEL)
    return chart


def lies_down(data: Data) -> bool:
    """Bars do, to make room for long labels."""
    if data.kind not in ("bar", "stacked_bar") or data.labels_are_a_scale:
        return False
    labels = labels_for(data.labels).values()
    return max(map(len, labels)) * len(labels) > _LABEL_CHARACTERS


def histogram(data: Data, panel: Series, panels: int) -> Spec:
    names, binned = legend_labels(data), bins(panel)
    values = [
        {"s": names[each.series], "x": float(each.start), "end": float(each.end), "y": each.rows} for each in binned
    ]
    width = float(binned[0].end - binned[0].start)
    title = measures_title(data, panel)
    x = {"field": "x", "type": "quantitative", "title": title, "bin": {"binned": True, "step": width}}
    x["axis"] = bin_axis(width)
    start = float(min(each.start for each in binned))
    end = float(max(each.end for each in binned))
    if end - start < 4 * width:  # or one bar would fill the frame
        x["scale"] = {"domain": [start - 2 * width, end + 2 * width]}
    heights = Counter[Decimal]()
    for each in binned:
        heights[each.start] += each.rows
    y = {
        "field": "y",
        "type": "quantitative",
        "title": "rows",
        "axis": number_axis([0, *heights.values()], _ticks(panels)),
    }
    return _upright(values, {"type": "bar"}, {"x": x, "x2": {"field": "end"}, "y": y}, panels)


def _upright(values: list[Spec], mark: Spec, encoding: Spec, panels: int) -> Spec:
    height = max(HEIGHT // panels, _LOWEST_PANEL)
    if panels > 1:
        encoding["y"]["axis"]["titleLimit"] = height
    return {"data": {"values": values}, "mark": mark, "encoding": encoding, "width": WIDTH, "height": height}


def _ticks(panels: int) -> int:
    return 8 if panels == 1 else 4


def _x_channel(data: Data) -> Spec:
    grid = {"grid": data.kind == "scatter"}
    if data.axis == "nominal":
        return label_channel(data, level_or_slanted(data, WIDTH))
    places = sorted({point.x for points in data.series.values() for point in points})
    channel = {"field": "x", "type": data.axis, "title": printable(data.x_name)}
    if data.axis == "temporal":
        return channel | {"scale": {"type": "utc", "padding": 12}, "axis": grid | time_axis(places)}
    scale = {"zero": False, "nice": data.kind == "scatter", "padding": 12}
    return channel | {"scale": scale, "axis": grid | number_axis(places, may_be_years=True)}


def _with_gaps(runs: list[list[Point]]) -> list[Point]:
    """A point with no value breaks the line."""
    points = list(runs[0])
    for run in runs[1:]:
        points += run[0]._replace(y=None), *run
    return points


def _ends_of_stacks(panel: Series) -> list[float]:
    """Negative values stack downwards from zero."""
    ends = defaultdict[tuple[str, bool], float](float)
    for points in panel.values():
        for point in points:
            ends[point.x_text, (point.y or 0) < 0] += point.y or 0
    return [0, *ends.values()]


def _values(data: Data, panel: Series) -> list[Spec]:
    names, labels = legend_labels(data), labels_for(data.labels)
    return [
        {"s": names[name], "rank": rank, "x": labels.get(point.x_text, point.x), "y": point.y}
        for rank, (name, points) in enumerate(panel.items())
        for point in points
    ]
