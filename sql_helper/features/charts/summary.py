"""A chart in words: for hosts that show no images, and for the model, which reads numbers better than pixels."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sql_helper.features.charts.bins import Bin, bins
from sql_helper.features.charts.gaps import unbroken_runs
from sql_helper.features.charts.panels import panels
from sql_helper.features.charts.series import Data, Point, known
from sql_helper.text.wording import count, one_line

_IF_ZERO = "if those mean 0, join to generate_series() and coalesce"


def headline(data: Data, rows: int) -> str:
    line = f"{data.kind} chart of {rows} rows; x is {one_line(data.x_name, 80)}"
    if not data.split_name:
        return line
    role = "rows" if data.kind == "heatmap" else "series"
    return f"{line}; {one_line(data.split_name, 80)} names the {role}"


def details(data: Data) -> Iterator[str]:
    if data.unplaced:
        yield f"{data.unplaced} rows are not drawn, as their x is NULL or infinite"
    yield from _empty_slots(data)
    if data.kind == "line":
        yield from _breaks(data)
    if data.kind == "heatmap":
        yield from _heatmap(data)
        return
    parts = panels(data)
    if len(parts) > 1:
        yield f"{len(parts)} panels with a scale each, as the series cannot share one"
    for panel in parts:
        binned = bins(panel) if data.kind == "histogram" else []
        for name, points in panel.items():
            facts = [*_extremes(data, points), *_fullest_bin(name, binned), *_left_out(points)]
            yield f"- {one_line(name, 80)}: {'; '.join(facts)}"


def _heatmap(data: Data) -> Iterator[str]:
    cells = []
    for name, points in data.series.items():
        cells += [point._replace(x_text=f"{one_line(name, 60)}, {point.x_text}") for point in points]
    if not cells:
        return
    facts = [*_extremes(data, cells), *_left_out(cells)]
    blanks = len(data.series) * len(data.labels) - len(cells)
    if blanks:
        facts.append(f"{count(blanks, 'cell')} with no row, left blank")
    yield f"- {one_line(data.y_names[0], 80)}: {'; '.join(facts)}"


def _breaks(data: Data) -> Iterator[str]:
    """A gap that several series share is one gap."""
    gaps = []
    for runs in unbroken_runs(data).values():
        for before, after in pairwise(runs):
            gaps.append((before[-1].x_text, after[0].x_text))
    if gaps:
        start, _ = gaps[0]
        yield f"{count(len(set(gaps)), 'gap')} where rows are missing, as after {one_line(start, 60)}; {_IF_ZERO}"


def _empty_slots(data: Data) -> Iterator[str]:
    for name, slots in data.slots.items():
        is_told_as_a_break = data.kind == "line" and slots.has_room
        if slots.missing and not is_told_as_a_break:
            shown = "left empty" if slots.has_room else "too many to leave room for, so the axis skips them"
            yield f"no row for {count(slots.missing, 'value')} of {one_line(name, 80)}, {shown}; {_IF_ZERO}"


def _extremes(data: Data, points: Sequence[Point]) -> Iterator[str]:
    by_value = sorted(known(points), key=lambda point: point.exact_y)
    if not by_value:
        return
    ends = {"least": by_value[0], "greatest": by_value[-1]}
    if data.axis == "temporal":
        ends["last"] = max(by_value, key=lambda point: point.x)
    place_bytes = 120 if data.kind == "heatmap" else 60
    for word, point in ends.items():
        fact = f"{word} {one_line(point.y_text or '', 40)}"
        yield fact if data.kind == "histogram" else f"{fact} at {one_line(point.x_text, place_bytes)}"


def _fullest_bin(name: str, binned: Sequence[Bin]) -> Iterator[str]:
    own_bins = [each for each in binned if each.series == name]
    if own_bins:
        fullest = max(own_bins, key=lambda each: each.rows)
        yield f"most ({fullest.rows}) from {fullest.start:f} to under {fullest.end:f}"


def _left_out(points: Sequence[Point]) -> Iterator[str]:
    unknown = len(points) - len(known(points))
    if unknown:
        yield f"{unknown} NULL or infinite, not drawn"
