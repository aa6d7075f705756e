"""Finds where a line must break, because a month, a day or a label has no row."""

import math
from collections.abc import Sequence
from statistics import median_low

from sql_helper.features.charts.series import Data, Point
from sql_helper.features.charts.steps import Grid, distances, grid_of_moments, grid_of_numbers

_JITTER = 0.1
_MORE_THAN_A_STEP = 1.5


def unbroken_runs(data: Data) -> dict[str, list[list[Point]]]:
    """For each series, its points in order, cut wherever a row is missing."""
    grid = _grid(data)
    runs: dict[str, list[list[Point]]] = {}
    for name, points in data.series.items():
        ordered = sorted(points, key=lambda point: grid.positions[point.x_text])
        apart = distances(grid.positions[point.x_text] for point in ordered)
        step = grid.step or _usual_step(apart)
        runs[name] = [[ordered[0]]]
        for point, distance in zip(ordered[1:], apart, strict=True):
            if step and distance > _MORE_THAN_A_STEP * step:
                runs[name].append([])
            runs[name][-1].append(point)
    return runs


def _grid(data: Data) -> Grid:
    if data.axis == "nominal":
        return Grid({label: place for place, label in enumerate(data.labels)}, step=1)
    positions = {point.x_text: point.x for points in data.series.values() for point in points}
    return grid_of_numbers(positions) if data.axis == "quantitative" else grid_of_moments(positions)


def _usual_step(apart: Sequence[float]) -> float | None:
    """None for readings at odd times, between which nothing can be said to be missing."""
    if len(apart) < 3:
        return None
    step = median_low(apart)
    alike = [distance for distance in apart if math.isclose(distance, step, rel_tol=_JITTER)]
    return step if 2 * len(alike) > len(apart) else None
