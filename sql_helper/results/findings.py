"""What a review or a diagnosis found, worst first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from sql_helper.errors import shorten
from sql_helper.results.reply import Reply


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


def report(status: str, findings: Iterable[Finding], cap: int, after: Sequence[str] = ()) -> Reply:
    """`after` is background, such as a plan, and is the first to give way to the cap."""
    ordered = sorted(dict.fromkeys(findings), key=lambda finding: finding.severity)
    status = shorten(status, cap // 3)
    left_out = "\n{} less serious finding(s) left out: deal with these, then call again"
    room, shown = cap - len(status.encode()) - len(left_out) - 10, list[str]()
    for finding in ordered:
        text = shorten(str(finding), cap // 2)
        if len(text.encode()) >= room:
            status += left_out.format(len(ordered) - len(shown))
            break
        room -= len(text.encode()) + 1
        shown.append(text)
    background = shorten("\n".join(after), room) if after and room > 100 else ""
    return Reply("\n\n".join(filter(None, [status, "\n".join(shown), background])))
