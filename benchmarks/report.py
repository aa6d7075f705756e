"""Figures as a Markdown table, with what they were measured on."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.servers import Server
from benchmarks.workloads.workload import Figure


def table(servers: Sequence[Server], figures: Sequence[Figure]) -> str:
    units = list(dict.fromkeys(figure.unit for figure in figures))
    lines = [
        ["Median", *(f"{server.name} {server.version}" for server in servers), "Our lead over the best"],
        ["---", *["---:"] * (len(servers) + 1)],
        *(_cells(servers, figure) for unit in units for figure in figures if figure.unit == unit),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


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
