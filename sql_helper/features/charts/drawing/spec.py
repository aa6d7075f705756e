"""Puts a chart together from its panels, its legend and its title."""

from sql_helper.features.charts.drawing import marks
from sql_helper.features.charts.drawing.axes import WIDTH, Spec
from sql_helper.features.charts.drawing.heatmap import heatmap
from sql_helper.features.charts.drawing.labels import printable
from sql_helper.features.charts.drawing.legend import legend_labels
from sql_helper.features.charts.panels import panels
from sql_helper.features.charts.series import Data, Series, values_of

_DRAW_PANEL = {
    "line": marks.line,
    "bar": marks.bars,
    "stacked_bar": marks.bars,
    "scatter": marks.scatter,
    "histogram": marks.histogram,
}
_OWN_SCALES = "Each panel has its own scale"
_AS_A_NOTE = {"fontSize": 12, "fontWeight": "normal", "color": "#666"}
_FONTS = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"}
_STYLE = {
    "background": "white",
    "padding": 16,
    "line": {"strokeJoin": "round"},
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 16, "offset": 14, "limit": 860, "subtitleColor": "#666"},
    "axis": {
        **_FONTS,
        "titlePadding": 10,
        "labelSeparation": 8,
        "labelLimit": 300,
        "maxExtent": 320,
        "titleLimit": 330,
        "gridColor": "#e8e8e8",
        "domainColor": "#999",
        "tickColor": "#999",
    },
    "legend": {**_FONTS, "labelLimit": 220, "symbolOpacity": 1},
}


def spec(data: Data, title: str = "") -> Spec:
    parts = [panel for panel in panels(data) if values_of(panel)]
    if not parts:
        chart = _nothing_to_draw(data)
    elif data.kind == "heatmap":
        chart = heatmap(data)
    else:
        chart = _panels(data, parts)
    heading = printable(title)
    if len(parts) > 1:
        chart["title"] = {"text": heading, "subtitle": _OWN_SCALES} if heading else {"text": _OWN_SCALES, **_AS_A_NOTE}
    elif heading:
        chart["title"] = heading
    return chart | {"config": _STYLE}


def _nothing_to_draw(data: Data) -> Spec:
    text = "Only NULLs" if data.series or data.unplaced else "No rows"
    mark = {"type": "text", "text": text, "fontSize": 16, "color": "#777"}
    return {"data": {"values": [{}]}, "mark": mark, "width": WIDTH, "height": 120}


def _panels(data: Data, parts: list[Series]) -> Spec:
    charts = [_DRAW_PANEL[data.kind](data, panel, len(parts)) for panel in parts]
    if len(data.series) > 1 or data.split_name:
        for chart in charts:
            chart["encoding"]["color"] = _colour(data, parts)
    if len(charts) == 1:
        return charts[0]
    if data.kind == "histogram":
        return {"vconcat": charts}
    # The panels share the axis of x, which is labelled once.
    if marks.lies_down(data):
        for chart in charts[1:]:
            _unlabel(chart["encoding"]["y"])
        return {"hconcat": charts, "spacing": 32, "resolve": {"scale": {"y": "shared", "yOffset": "independent"}}}
    for chart in charts[:-1]:
        _unlabel(chart["encoding"]["x"])
    return {"vconcat": charts, "resolve": {"scale": {"x": "shared", "xOffset": "independent"}}}


def _colour(data: Data, parts: list[Series]) -> Spec:
    names = list(dict.fromkeys(legend_labels(data).values()))
    colour = {"field": "s", "type": "nominal", "scale": {"domain": names}, "title": printable(data.split_name) or None}
    if not data.split_name and len(parts) == len(names):
        colour["legend"] = None  # each panel's axis names its one series
    elif data.kind == "stacked_bar" and not marks.lies_down(data):
        colour["legend"] = {"values": names[::-1]}  # in the order of the stack
    return colour


def _unlabel(channel: Spec) -> None:
    channel["axis"] |= {"labels": False, "title": None}
