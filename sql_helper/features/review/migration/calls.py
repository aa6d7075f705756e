"""Writes the safe version of a script: the same changes, as calls that are each a transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sql_helper.features.review.migration.effects import SaferCall
from sql_helper.features.review.migration.schema import TEMPORARY
from sql_helper.features.review.migration.walk import Step
from sql_helper.results.findings import Finding
from sql_helper.sql import ddl
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.one_line import on_one_line

_MOST_QUOTED_BYTES = 1000
_MOST_BYTES = 6000


@dataclass
class _Calls:
    """Gathers statements into calls."""

    made: list[SaferCall] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    """A SET lasts for one call, so each call repeats those before it."""
    pending: list[Step] = field(default_factory=list)
    """The statements of the call that is being gathered."""
    pending_settings: list[str] = field(default_factory=list)
    """The SETs that it starts with."""

    def add(self, step: Step) -> None:
        if not self.pending:
            self.pending_settings = list(self.settings.values())
        self.pending.append(step)

    def end_call(self) -> None:
        steps, self.pending = self.pending, []
        texts = [step.statement.text for step in steps]
        if sum(map(len, texts)) > _MOST_QUOTED_BYTES:
            last_line = steps[-1].line + texts[-1].count("\n")
            remark = f"lines {steps[0].line} to {last_line}, as they are"
            self.made.append(SaferCall("; ".join(self.pending_settings), remark=remark))
        elif steps:
            self.made.append(SaferCall("; ".join([*self.pending_settings, *texts])))

    def add_alone(self, call: SaferCall) -> None:
        self.end_call()
        settings = dict(self.settings)
        if call.is_concurrent:
            # CONCURRENTLY blocks nobody while it waits, and a timeout would leave an invalid index behind.
            settings.pop("lock_timeout", None)
        self.made.append(call._replace(sql="; ".join([*settings.values(), call.sql])))


def with_safe_version(steps: Sequence[Step]) -> Iterator[tuple[int, Finding]]:
    """Each finding with its line. The safe version mends several at once, so only the worst of those carries it."""
    mendable = [finding for step in steps for finding in step.effects.mendable]
    worst = min(mendable, key=lambda finding: finding.severity, default=None)
    obstacle = _why_there_is_none(steps)
    seen = set()
    for step in steps:
        for finding in step.effects.findings:
            if (step.line, finding) in seen:  # from another statement on the same line
                continue
            seen.add((step.line, finding))
            if finding is worst and not obstacle:
                yield step.line, replace(finding, fix=_safe_version(steps))
            elif finding in step.effects.mendable:
                remark = obstacle or "The fix given for the script covers this too."
                yield step.line, replace(finding, evidence=f"{finding.evidence} {remark}".strip())
            else:
                yield step.line, finding


def _why_there_is_none(steps: Sequence[Step]) -> str | None:
    if any(step.is_refused or step.effects.fails_anyway for step in steps):
        return "Deal with the failure, and review again for the safe version."
    if any(table.schema == TEMPORARY for step in steps for table in step.effects.locks):
        return "The script cannot be split as it is, since its temporary tables would not outlast a call."
    return None


def _safe_version(steps: Sequence[Step]) -> str:
    calls = _Calls()
    for step in steps:
        effects = step.effects
        if isinstance(step.command, SetVariable):
            if calls.pending:
                calls.add(step)
            calls.settings[step.command.name] = f"SET {step.command.assignment}"
        elif isinstance(step.command, ddl.Transaction) and step.command.verb in ("begin", "commit"):
            calls.end_call()
        elif effects.mendable and effects.safer:
            for call in effects.safer:
                calls.add_alone(call)
        elif effects.runs_alone_as or step.needs_a_new_call:
            calls.add_alone(SaferCall(step.statement.text, is_concurrent=bool(effects.runs_alone_as)))
        else:
            calls.add(step)
    calls.end_call()
    return "\n".join(_numbered(calls.made))


def _numbered(calls: Sequence[SaferCall]) -> Iterator[str]:
    size = 0
    for number, call in enumerate(calls, 1):
        if size > _MOST_BYTES:
            yield f"-- and {len(calls) - number + 1} more calls: review what is left once these have run"
            return
        sql = f"{on_one_line(call.sql)};" if call.sql else ""
        label = f"call {number}" if len(calls) > 1 else ""
        remark = ", ".join(filter(None, [label, call.remark]))
        line = f"{sql} -- {remark}".strip() if remark else sql
        size += len(line)
        yield line
