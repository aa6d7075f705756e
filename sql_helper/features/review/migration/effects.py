"""What one statement does, as the rules record it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import ColumnType, Relation
from sql_helper.features.review.migration.schema import Schema
from sql_helper.results.findings import Finding, Severity


class Work(Enum):
    """From the heaviest. All but the last take as long as the table is large."""

    REWRITE = "rewrites the table"
    REINDEX = "rebuilds an index"
    INDEX = "builds an index"
    SCAN = "scans every row"
    ROWS = "goes through its rows"
    EMPTY = "rewrites the table as an empty one"


class Reason(NamedTuple):
    why: str
    advice: str
    is_spared: bool
    """The statement's safer calls avoid this work."""


class SaferCall(NamedTuple):
    """One call in the safe version of a script, and so a transaction of its own."""

    sql: str
    is_concurrent: bool = False
    remark: str = ""


class GoneName(NamedTuple):
    """A name that was dropped or changed, and that code may still use."""

    table: Relation
    table_name: tuple[str, str]
    column: str | None
    is_renamed: bool
    followers: list[str]
    """What PostgreSQL itself keeps in step with a new name."""


class TypeProbe(NamedTuple):
    """A SELECT that PostgreSQL can parse only if an expression's types fit together."""

    sql: str
    what: str
    wanted: ColumnType | None
    is_sure: bool
    """Its names mean now what they will mean at that point of the script."""


@dataclass(eq=False)
class Effects:
    schema: Schema
    locks: dict[Relation, Lock] = field(default_factory=dict)
    work: dict[Relation, dict[Work, Reason]] = field(default_factory=lambda: defaultdict(dict))
    findings: list[Finding] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    lacks: list[tuple[str, str]] = field(default_factory=list)
    """Each privilege that it needs and the connected role has not, with what that is on."""
    probes: list[TypeProbe] = field(default_factory=list)
    narrow_sequences: list[Relation] = field(default_factory=list)
    """Those whose column it makes a bigint."""
    gone: list[GoneName] = field(default_factory=list)
    opened: list[Relation] = field(default_factory=list)
    """Tables that it may leave open to everyone."""
    safer: list[SaferCall] = field(default_factory=list)
    """Calls that do the same, without blocking others for long or without failing."""
    runs_alone_as: str = ""
    """Its name, such as VACUUM, if it cannot run in a transaction."""
    is_opaque: bool = False
    """It may change the schema in ways that the model does not follow."""
    failures: list[Finding] = field(default_factory=list)
    mendable: list[Finding] = field(default_factory=list)
    """The findings that `safer` answers."""
    dropped_names: set[str] = field(default_factory=set)
    """The constraints that it drops."""

    @property
    def fails_anyway(self) -> bool:
        """It has a failure that its safer calls do not mend."""
        return not set(self.failures) <= set(self.mendable)

    def lock(self, tables: Iterable[Relation], mode: Lock) -> None:
        for table in tables:
            self.locks[table] = max(mode, self.locks.get(table, mode))

    def add_work(
        self, work: Work, tables: Iterable[Relation], why: str, advice: str = "", *, is_spared: bool = False
    ) -> None:
        for table in tables:
            if not table.has_storage:
                continue
            earlier = self.work[table].get(work)
            if not earlier or earlier.is_spared:
                self.work[table][work] = Reason(why, advice, is_spared)

    def reads(self, tables: Iterable[Relation], why: str) -> None:
        """Runs a query on them, which goes through views to their tables."""
        for table in under_views(tables):
            self.lock(table.family(), Lock.ACCESS_SHARE)
            self.add_work(Work.ROWS, table.family(), why)

    def would_fail(self, why: str, advice: str = "", fix: str = "") -> Finding:
        self.failures.append(self.report(Severity.CRITICAL, f"it would fail: {why}", advice, fix))
        return self.failures[-1]

    def may_fail(self, why: str, advice: str = "", fix: str = "") -> None:
        self.failures.append(self.report(Severity.CRITICAL, f"it may fail: {why}", advice, fix))

    def warn(self, title: str, evidence: str = "") -> Finding:
        return self.report(Severity.WARNING, title, evidence)

    def note(self, title: str, evidence: str = "") -> Finding:
        return self.report(Severity.NOTE, title, evidence)

    def report(self, severity: Severity, title: str, evidence: str = "", fix: str = "") -> Finding:
        self.findings.append(Finding(severity, title, evidence, fix))
        return self.findings[-1]

    def not_checked(self, what: str) -> None:
        self.gaps.append(what)

    def not_modelled(self, what: str) -> None:
        self.is_opaque = True
        self.not_checked(f"what {what} locks and changes")

    def loses_name(self, table: Relation, column: str | None = None, *, is_renamed: bool = False) -> None:
        followers = [user.title for user, used in table.dependents.items() if column in used] if column else []
        self.gone.append(GoneName(table, (table.schema, table.name), column, is_renamed, followers))


def under_views(tables: Iterable[Relation]) -> list[Relation]:
    """These, and whatever the views among them read."""
    found = list(tables)
    seen = set(found)
    for table in found:
        if table.kind != "view":
            continue
        for needed in table.needs:
            if isinstance(needed, Relation) and needed not in seen:
                seen.add(needed)
                found.append(needed)
    return found
