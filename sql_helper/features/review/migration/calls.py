"""Writes the safe version of a script: the same changes, as calls that are each a transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sql_helper.features.review.migration.effects import Call
from sql_helper.features.review.migration.schema import TEMPORARY
from sql_helper.features.review.migration.walk import Step
from sql_helper.results.findings import Finding
from sql_helper.sql import ddl
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.layout import on_one_line

_MOST_QUOTED_BYTES = 1000
_MOST_BYTES = 6000


@dataclass
class _Calls:
    made: list[Call] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    """A SET lasts for one call, so each call repeats those before it."""
    open: list[Step] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)

    def keep(self, step: Step) -> None:
        if not self.open:
            self.opening = list(self.settings.values())
        self.open.append(step)

    def close(self) -> None:
        steps, self.open = self.open, []
        if sum(len(step.statement.text) for step in steps) > _MOST_QUOTED_BYTES:
            last_line = steps[-1].line + steps[-1].statement.text.count("\n")
            self.made.append(Call("; ".join(self.opening), remark=f"lines {steps[0].line} to {last_line}, as they are"))
        elif steps:
            self.made.append(Call("; ".join([*self.opening, *(step.statement.text for step in steps)])))

    def add_alone(self, call: Call) -> None:
        self.close()
        # CONCURRENTLY blocks nobody while it waits, and a timeout would leave an invalid index behind.
        wanted = (sql for name, sql in self.settings.items() if name != "lock_timeout" or not call.is_concurrent)
        self.made.append(call._replace(sql="; ".join([*wanted, call.sql])))


def with_safe_version(steps: Sequence[Step]) -> Iterator[tuple[int, Finding]]:
    """Each finding with its line. The safe version mends several at once, so only the worst of those carries it."""
    mendable = [finding for step in steps for finding in step.effects.mendable]
    worst = min(mendable, key=lambda finding: finding.severity, default=None)
    obstacle = _why_there_is_none(steps)
    for step in steps:
        for finding in step.effects.findings:
            if finding is worst and not obstacle:
                yield step.line, replace(finding, fix=_safe_version(steps))
            elif finding in step.effects.mendable:
                remark = obstacle or "The fix given for the script covers this too."
                yield step.line, replace(finding, evidence=f"{finding.evidence} {remark}".strip())
            else:
                yield step.line, finding


def _why_there_is_none(steps: Sequence[Step]) -> str | None:
    if any(step.is_refused or set(step.effects.failures) - set(step.effects.mendable) for step in steps):
        return "Deal with the failure, and review again for the safe version."
    if any(table.schema == TEMPORARY for step in steps for table in step.effects.locks):
        return "The script cannot be split as it is, since its temporary tables would not outlast a call."
    return None


def _safe_version(steps: Sequence[Step]) -> str:
    calls = _Calls()
    for step in steps:
        effects = step.effects
        if isinstance(step.command, SetVariable):
            if calls.open:
                calls.keep(step)
            calls.settings[step.command.name] = f"SET {step.command.assignment}"
        elif isinstance(step.command, ddl.Transaction) and step.command.verb in ("begin", "commit"):
            calls.close()
        elif effects.mendable and effects.safer:
            for call in effects.safer:
                calls.add_alone(call)
        elif effects.outside or step.needs_a_new_call:
            calls.add_alone(Call(step.statement.text, is_concurrent=bool(effects.outside)))
        else:
            calls.keep(step)
    calls.close()
    return "\n".join(_numbered(calls.made))


def _numbered(calls: Sequence[Call]) -> Iterator[str]:
    size = 0
    for number, call in enumerate(calls, 1):
        if size > _MOST_BYTES:
            yield f"-- and {len(calls) - number + 1} more calls: review what is left once these have run"
            return
        sql = f"{on_one_line(call.sql)};" if call.sql else ""
        remarks = filter(None, [f"call {number}" if calls[1:] else "", call.remark])
        remark = ", ".join(remarks)
        line = f"{sql} -- {remark}".strip() if remark else sql
        size += len(line)
        yield line
