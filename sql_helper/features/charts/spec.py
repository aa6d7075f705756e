"""A chart as a Vega-Lite specification. Text from the database is only ever a value in it, never a field or an expression."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sql_helper.features.charts.bins import Bin
from sql_helper.features.charts.series import Data

_WIDTH, _HEIGHT = 640, 340
_SURELY_SHOWN = 28  # characters of a label, before an axis or a legend cuts it
_DAY = 86_400_000
_FONTS = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"}
_STYLE = {
    "background": "white",
    "padding": 16,
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 16, "offset": 14, "limit": 860},
    "axis": {
        **_FONTS,
        "titlePadding": 10,
        "labelLimit": 300,
        "maxExtent": 320,
        "titleLimit": 330,
        "gridColor": "#e8e8e8",
        "domainColor": "#999",
        "tickColor": "#999",
    },
    "legend": {**_FONTS, "labelLimit": 220, "symbolOpacity": 1},
}

Spec = dict[str, Any]


def spec(kind: str, data: Data, bins: Sequence[Bin], title: str) -> Spec:
    points = [point for part in data.series.values() for point in part]
    if not any(point.y is not None for point in points):
        text = "Only NULLs" if points or data.unplaced else "No rows"
        chart: Spec = {
            "data": {"values": [{}]},
            "mark": {"type": "text", "text": text, "fontSize": 16, "color": "#777"},
            "height": 120,
        }
    else:
        chart = _histogram(data, bins) if kind == "histogram" else _bars(data) if kind == "bar" else _points(kind, data)
        if len(data.series) > 1 or data.split_name:
            names = {"domain": list(_labels(list(data.series)).values())}
            chart["encoding"]["color"] = {
                "field": "s",
                "type": "nominal",
                "scale": names,
                "title": _text(data.split_name) or None,
            }
    return {"width": _WIDTH, "height": _HEIGHT, **chart, "config": _STYLE, **({"title": _text(title)} if title else {})}


def _points(kind: str, data: Data) -> Spec:
    values = _values(data)
    x: Spec = {"field": "x", "type": data.axis, "title": _text(data.x_name), "axis": {"grid": kind == "scatter"}}
    places = sorted({value["x"] for value in values})
    if data.axis == "nominal":
        x |= {
            "scale": {"domain": _in_query_order(data)},
            "axis": {"labelAngle": 0 if sum(map(len, places)) < 80 else -40, "labelLimit": 180},
        }
    elif data.axis == "temporal":
        x["scale"] = {"type": "utc", "padding": 12}
        x["axis"] |= _time_axis(places)
    else:
        x["scale"] = {"zero": False, "nice": kind == "scatter", "padding": 12}
        x["axis"] |= _whole_axis(places, years=True)
    mark: Spec = {
        "type": "circle",
        "size": 50 if len(values) < 300 else 18,
        "opacity": 0.7 if len(values) < 2000 else 0.45,
    }
    y = _y(data, from_zero=kind != "scatter")
    if kind == "line":
        # A value between two gaps has no line to show it, so a chart with gaps marks its points.
        has_points = len(places) <= 60 or any(value["y"] is None for value in values)
        dots = {"size": 36 if len(places) <= 60 else 6} if has_points else False
        mark = {
            "type": "line",
            "point": dots,
            "invalid": "break-paths-show-domains",
            "strokeWidth": 2 if len(places) < 400 else 1,
        }
    return {"data": {"values": values}, "mark": mark, "encoding": {"x": x, "y": y}}


def _bars(data: Data) -> Spec:
    values = _values(data)
    labels = list(dict.fromkeys(value["x"] for value in values))
    lies_down = max(map(len, labels)) * len(labels) > 90
    along, across = ("y", "x") if lies_down else ("x", "y")
    scale = {
        "domain": _in_query_order(data),
        "paddingInner": 0.25,
        "paddingOuter": 0.15 if len(labels) > 2 or lies_down else 1.2,
    }
    encoding = {
        along: {
            "field": "x",
            "type": "nominal",
            "scale": scale,
            "title": _text(data.x_name),
            "axis": {"labelAngle": 0, "ticks": False, "labelPadding": 6},
        },
        across: _y(data) | {"stack": None},
    }
    if len(data.series) > 1:
        encoding[f"{along}Offset"] = {"field": "s", "sort": None}
    height = len(labels) * max(22, 8 + 9 * len(data.series)) if lies_down else _HEIGHT
    return {
        "data": {"values": values},
        "mark": "bar",
        "encoding": encoding,
        "height": height,
        "width": 520 if lies_down else _WIDTH,
    }


def _histogram(data: Data, bins: Sequence[Bin]) -> Spec:
    names = _labels(list(data.series))
    values = [{"s": names[b.series], "x": float(b.start), "end": float(b.end), "y": b.rows} for b in bins]
    width = float(bins[0].end - bins[0].start)
    x = {
        "field": "x",
        "type": "quantitative",
        "bin": {"binned": True, "step": width},
        "title": _text(", ".join(data.y_names)),
    }
    start, end = float(min(b.start for b in bins)), float(max(b.end for b in bins))
    if end - start < 4 * width:  # or one bar would fill the frame
        x |= {"scale": {"domain": [start - 2 * width, end + 2 * width]}}
    x["axis"] = {"format": ",~f" if 1e-5 < width < 1e15 else "~g"}
    y = {"field": "y", "type": "quantitative", "title": "rows", "axis": _whole_axis([0, *(b.rows for b in bins)])}
    return {"data": {"values": values}, "mark": "bar", "encoding": {"x": x, "x2": {"field": "end"}, "y": y}}


def _y(data: Data, *, from_zero: bool = True) -> Spec:
    numbers = [point.y for points in data.series.values() for point in points if point.y is not None]
    y = {"field": "y", "type": "quantitative", "title": _text(", ".join(data.y_names))}
    if from_zero:
        return y | {"axis": _whole_axis([0, *numbers])}
    return y | {"axis": _whole_axis(numbers), "scale": {"zero": False, "padding": 12}}


def _whole_axis(numbers: Sequence[float], *, years: bool = False) -> Spec:
    """No tick between whole numbers, and no comma in a year."""
    largest = max(map(abs, numbers))
    if largest >= 1e15 or not all(number == int(number) for number in numbers):
        if len(set(numbers)) == 1:
            return {"values": [numbers[0]], "format": ",.15~g"}
        return {"tickCount": 8} | ({} if 1e-5 < largest < 1e15 else {"format": "~g"})
    low, high = int(min(numbers)), int(max(numbers))
    ticks = {"values": list(range(low, high + 1))} if high - low <= 10 else {"tickCount": 8}
    return ticks | {"format": "d" if years and low >= 1000 and high < 3000 else ",d"}


def _time_axis(places: Sequence[float]) -> Spec:
    span = places[-1] - places[0]
    has_clock = any(place % _DAY for place in places)
    # Each format is as fine as the six ticks are close, so that no two read alike.
    if span < 6 * _DAY and has_clock:
        is_time_of_day = places[0] >= 0 and places[-1] <= _DAY
        form = "%b %-d, " * (not is_time_of_day) + "%H:%M" + ":%S" * (span < 600_000) + ".%L" * (0 < span < 6000)
    else:
        form = "%Y" if span > 1800 * _DAY else "%b %Y" if span > 180 * _DAY else "%b %-d, %Y"
    marks_each = len(places) <= (1 if has_clock else 7) and span <= 180 * _DAY
    return {"format": form, **({"values": list(places)} if marks_each else {"tickCount": 6})}


def _values(data: Data) -> list[Spec]:
    series = _labels(list(data.series))
    labels = _labels(data.labels) if data.axis == "nominal" else {}
    return [
        {"s": series[name], "x": labels.get(p.x_text, p.x), "y": p.y}
        for name, points in data.series.items()
        for p in points
    ]


def _in_query_order(data: Data) -> list[str]:
    return list(_labels(data.labels).values())


def _labels(texts: Sequence[str]) -> dict[str, str]:
    """Short and printable, and still distinct."""
    shown = list(texts)
    for ending in r" 00:00:00([-+][\d:]+)?$", r"(?<=^\d{4}-\d\d)-01$":
        if all(re.search(ending, text) for text in shown):
            shown = [re.sub(ending, "", text) for text in shown]
    starts = Counter(text[:_SURELY_SHOWN] for text in shown)
    shown = [f"{text[:10]}…{text[-15:]}" if starts[text[:_SURELY_SHOWN]] > 1 else text for text in shown]
    shown = [_text(text) or "(empty)" for text in shown]
    return {
        text: label if shown.count(label) == 1 else f"{n}. {label}"
        for n, (text, label) in enumerate(zip(texts, shown, strict=True), 1)
    }


def _text(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text[:200]).split())
