"""Figures as a Markdown table, with what they were measured on."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil
import vl_convert

from benchmarks.servers import HTTP, OURS, POOLED, Server
from benchmarks.workloads.workload import ROUND_TRIPS, Figure


def table(servers: Sequence[Server], figures: Sequence[Figure]) -> str:
    counted = [figure for figure in figures if figure.unit == ROUND_TRIPS]
    timed = [figure for figure in figures if figure.unit != ROUND_TRIPS]
    counters = [OURS, POOLED, *(server.name for server in servers[1:])]
    tables = [
        _markdown(
            ["Median", *(f"{server.name} {server.version}" for server in servers), "Our lead over the best"],
            [_cells(servers, figure) for figure in timed if figure.lead],
        ),
        _markdown(
            ["Round trips", *counters],
            [[figure.label, *(str(figure.by_server.get(name, "")) for name in counters)] for figure in counted],
        ),
        _markdown(
            ["Median", "stdio", "HTTP"],
            [
                [f"{figure.label}, {figure.unit}", *_numbers(figure, [OURS, HTTP])]
                for figure in timed
                if not figure.lead
            ],
        ),
    ]
    return "\n\n".join(filter(None, tables))


def chart(servers: Sequence[Server], figures: Sequence[Figure]) -> bytes:
    """A PNG of the comparisons in time, each on a scale of its own."""
    compared = [figure for figure in figures if figure.unit == "ms" and len(figure.by_server) == len(servers)][:6]
    names = [server.name for server in servers]
    bars = {
        "mark": "bar",
        "encoding": {
            "color": {"condition": {"test": f"datum.server == '{OURS}'", "value": "#1f6feb"}, "value": "#b6bcc6"}
        },
    }
    labels = {"mark": {"type": "text", "align": "left", "dx": 4}, "encoding": {"text": {"field": "shown"}}}
    panels = [
        {
            "title": {"text": f"{figure.label}, ms", "anchor": "start"},
            "width": 220,
            "data": {"values": [{"server": n, "ms": v, "shown": _number(v)} for n, v in figure.by_server.items()]},
            "encoding": {
                "y": {"field": "server", "sort": names, "axis": {"title": None, "ticks": False, "domain": False}},
                "x": {"field": "ms", "type": "quantitative", "axis": None},
            },
            "layer": [bars, labels],
        }
        for figure in compared
    ]
    whole = {"concat": panels, "columns": 3, "padding": 16, "config": {"view": {"stroke": None}}}
    return vl_convert.vegalite_to_png(whole, scale=1.5)


def conditions(postgres_version: str, node_version: str) -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{_processor()}, {os.cpu_count()} logical cores, {memory:.0f} GiB, {platform.system()} {platform.machine()}. "
        f"PostgreSQL {postgres_version} on loopback, Python {platform.python_version()}, Node {node_version}."
    )


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def _cells(servers: Sequence[Server], figure: Figure) -> list[str]:
    numbers = _numbers(figure, [server.name for server in servers])
    return [f"{figure.label}, {figure.unit}", *numbers, f"{figure.lead:.2f}"]


def _numbers(figure: Figure, names: Sequence[str]) -> list[str]:
    return [_number(figure.by_server[name]) if name in figure.by_server else "" for name in names]


def _number(value: float) -> str:
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:,.{decimals}f}"


def _processor() -> str:
    # On Linux, platform.processor() gives at most the architecture.
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (model := re.search(r"model name\s*: (.+)", cpuinfo.read_text())):
        return model[1]
    return platform.processor() or "Unknown processor"
