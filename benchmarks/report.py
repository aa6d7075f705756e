"""Figures as a Markdown table, with what they were measured on."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil
import vl_convert

from benchmarks.servers import HTTP, OURS, Server
from benchmarks.workloads.workload import Figure


def table(servers: Sequence[Server], figures: Sequence[Figure]) -> str:
    lines = [
        ["Median", *(f"{server.name} {server.version}" for server in servers), "Our lead over the best"],
        ["---", *["---:"] * (len(servers) + 1)],
        *(_cells(servers, figure) for figure in figures if figure.lead),
    ]
    alone = [
        [f"{f.label}, {f.unit}", *(_number(f.by_server[k]) if k in f.by_server else "" for k in (OURS, HTTP))]
        for f in figures
        if not f.lead
    ]
    tables = [lines * (len(lines) > 2), [["Median", "stdio", "HTTP"], ["---", "---:", "---:"], *alone] * bool(alone)]
    return "\n\n".join("\n".join(f"| {' | '.join(cells)} |" for cells in rows) for rows in tables if rows)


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


def _cells(servers: Sequence[Server], figure: Figure) -> list[str]:
    values = figure.by_server
    numbers = (_number(values[server.name]) if server.name in values else "" for server in servers)
    return [f"{figure.label}, {figure.unit}", *numbers, f"{figure.lead:.2f}" if figure.lead else ""]


def _number(value: float) -> str:
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:,.{decimals}f}"


def _processor() -> str:
    # On Linux, platform.processor() gives at most the architecture.
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (model := re.search(r"model name\s*: (.+)", cpuinfo.read_text())):
        return model[1]
    return platform.processor() or "Unknown processor"
