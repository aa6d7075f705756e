"""How much of a point read is ours, and how much comes with the SDK and one round trip."""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.servers import OURS
from benchmarks.workloads.conditions import many_callers
from benchmarks.workloads.reads import RENTALS, Read
from benchmarks.workloads.workload import Bench, Figure


def floor(bench: Bench) -> list[Figure]:
    ours, dbhub = bench.servers[:2]
    command = [sys.executable, "-P", str(Path(__file__).parent.parent / "floor_server.py")]
    three = replace(bench, servers=[ours, replace(ours, name="the floor", command=command), dbhub])
    figures = [Read("1 row", RENTALS, rows=1, rounds=1000)(three)[0], *many_callers(three)]
    return [
        Figure(f"Beside the floor: {figure.label}, {name}", figure.unit, {OURS: value})
        for figure in figures
        for name, value in sorted(figure.by_server.items())
    ]
