"""Writes a run's figures into the manual and the README, between their marks."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks import report
from benchmarks.servers import OURS, Server
from benchmarks.workloads.workload import Figure

ROOT = Path(__file__).parent.parent
MARK = "<!-- figures -->"

WORKLOADS = (
    "point",
    "narrow-1000",
    "wide-1000",
    "narrow-10000",
    "callers",
    "delay",
    "round-trips",
    "start",
    "memory",
    "search-2000",
    "write",
    "export",
)
# No peer has these features. Any other figure is published only beside a peer's.
_OURS_ALONE = "One-row write, few tables", "Export"
_HEADLINES = (
    ("1 row", "ms"),
    ("1 row, with 20 ms of network delay", "ms"),
    ("1,000 wide rows", "ms"),
    ("10,000 narrow rows", "ms"),
    ("Column search in 2,000 tables", "ms"),
    ("Two million rows, peak memory", "MB"),
)


def publish(servers: Sequence[Server], figures: Sequence[Figure], conditions: str) -> None:
    compared = [figure for figure in figures if figure.lead]
    ours_alone = [figure for figure in figures if figure.label.startswith(_OURS_ALONE)]
    table = report.beside_peers(servers, [*compared, *ours_alone])
    _replace(ROOT / "docs" / "performance.md", f"{table}\n\n{conditions}")
    _replace(ROOT / "README.md", _headlines(compared))


def _headlines(figures: Sequence[Figure]) -> str:
    by_name = {(figure.label, figure.unit): figure for figure in figures}
    rows = []
    for label, unit in _HEADLINES:
        figure = by_name[label, unit]
        rows.append(
            [label, *(f"{report.number(value)} {unit}" for value in (figure.by_server[OURS], figure.best_peer))]
        )
    return report.markdown(["Median", OURS, "Best peer"], rows)


def _replace(page: Path, figures: str) -> None:
    before, _, after = page.read_text(encoding="utf-8").split(MARK)
    page.write_text(MARK.join([before, f"\n{figures}\n", after]), encoding="utf-8")
