"""What a review or a diagnosis found, worst first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from sql_helper.results.reply import Reply, status_size
from sql_helper.text.wording import count, shorten

_SPARE = 10
_LEAST_BACKGROUND_BYTES = 100


class Severity(IntEnum):
    CRITICAL = auto()
    WARNING = auto()
    NOTE = auto()


@dataclass(frozen=True)
class Finding:
    severity: Severity
    title: str
    evidence: str = ""
    fix: str = ""
    """SQL that can be run as it is, wherever there is such a thing."""

    def __str__(self) -> str:
        parts = [f"{self.severity.name.lower()}: {self.title}", self.evidence, self.fix and f"fix: {self.fix}"]
        return "\n".join(filter(None, parts)).replace("\n", "\n  ")


def report(status: Sequence[str], findings: Iterable[Finding], cap: int, background: Sequence[str] = ()) -> Reply:
    """The findings that fit under `cap`. `background`, such as a plan, gets only the room that they leave."""
    ordered = sorted(dict.fromkeys(findings), key=lambda finding: finding.severity)
    lines = [shorten("\n".join(status), cap // 3)]
    room = cap - status_size([*lines, _left_out(len(ordered))]) - _SPARE
    shown: list[str] = []
    for finding in ordered:
        text = shorten(str(finding), cap // 2)
        if len(text.encode()) >= room:
            lines.append(_left_out(len(ordered) - len(shown)))
            break
        room -= len(text.encode()) + 1
        shown.append(text)
    if background and room > _LEAST_BACKGROUND_BYTES:
        if shown:
            shown.append("")
        shown.append(shorten("\n".join(background), room))
    return Reply(lines, shown)


def _left_out(number: int) -> str:
    return f"{count(number, 'less serious finding')} left out: deal with these, then call again"
