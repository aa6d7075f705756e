"""What a workload is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.servers import Server


@dataclass(frozen=True)
class Bench:
    servers: Sequence[Server]
    folder: Path
    """Empty but for the servers' configuration; their working directory."""
    quick: bool


@dataclass(frozen=True)
class Figure:
    """One row of the table, where less is better."""

    label: str
    unit: str
    by_server: Mapping[str, float]


Workload = Callable[[Bench], list[Figure]]
