"""What a rule has to say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sql_helper.db.records import Record
from sql_helper.results.findings import Severity
from sql_helper.sql.splice import Edit


@dataclass(frozen=True)
class Fault:
    """All its text is on one line. A read shows it unless it is only a note."""

    severity: Severity
    what: str
    evidence: str = ""
    advice: str = ""
    """The smallest change, in words."""
    edits: Sequence[Edit] = field(default=(), compare=False)
    """That change to the caller's text, if it is certain enough to be made."""
    wrong_join_in: object = None
    repeats_in: object = None
    """The frame whose join is wrong, or repeats rows. Repeats are not worth a word where the join itself is wrong."""


@dataclass(frozen=True)
class Suspicion:
    """A fault that only a look at the data can confirm."""

    question: str
    """Completes "not checked: whether …"."""
    sql: str | None
    """None if the role may not read what it would take."""
    conclude: Callable[[Sequence[Record]], Sequence[Fault]]
    if_unseen: Sequence[Fault] | None = None
    """What the keys and the statistics say by themselves. None if they cannot tell."""


Found = Fault | Suspicion


@dataclass
class Report:
    faults: list[Fault] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    suspicions: list[Suspicion] = field(default_factory=list)
    """Those that a look has had to settle."""

    def worst_first(self) -> list[Fault]:
        wrongly_joined = {fault.wrong_join_in for fault in self.faults} - {None}
        causes = [fault for fault in dict.fromkeys(self.faults) if fault.repeats_in not in wrongly_joined]
        return sorted(causes, key=lambda fault: fault.severity)
