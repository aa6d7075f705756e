"""Figures as a Markdown table, with what they were measured on."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.servers import HTTP, OURS, POOLED, Server
from benchmarks.workloads.workload import Figure


def tables(servers: Sequence[Server], figures: Sequence[Figure]) -> str:
    """Those beside the peers, then ours by each way of reaching it."""
    ways = [OURS, HTTP, POOLED]
    of_ours = [figure for figure in figures if not figure.lead or POOLED in figure.by_server]
    both = [
        beside_peers(servers, [figure for figure in figures if figure.lead]),
        markdown(["Median", *ways], [[_label(figure), *_numbers(figure, ways)] for figure in of_ours]),
    ]
    return "\n\n".join(filter(None, both))


def beside_peers(servers: Sequence[Server], figures: Sequence[Figure]) -> str:
    names = [server.name for server in servers]
    header = ["Median", *(f"{server.name} {server.version}" for server in servers), "Our lead"]
    return markdown(header, [[_label(figure), *_numbers(figure, names), _lead(figure)] for figure in figures])


def conditions(postgres_version: str, node_version: str) -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{_processor()}, {os.cpu_count()} logical cores, {memory:.0f} GiB, {platform.system()} {platform.machine()}. "
        f"PostgreSQL {postgres_version} on loopback, Python {platform.python_version()}, Node {node_version}."
    )


def markdown(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def number(value: float) -> str:
    if isinstance(value, int) or value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _label(figure: Figure) -> str:
    return f"{figure.label}, {figure.unit}"


def _numbers(figure: Figure, names: Sequence[str]) -> list[str]:
    return [number(figure.by_server[name]) if name in figure.by_server else "" for name in names]


def _lead(figure: Figure) -> str:
    """A loss is in bold."""
    if figure.lead is None:
        return ""
    return f"**{number(figure.lead)}**" if figure.lead < 1 else number(figure.lead)


def _processor() -> str:
    # On Linux, platform.processor() gives at most the architecture.
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (model := re.search(r"model name\s*: (.+)", cpuinfo.read_text())):
        return model[1]
    return platform.processor() or "Unknown processor"
