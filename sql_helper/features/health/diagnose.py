"""diagnose_database: what is wrong now, worst first."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sql_helper.errors import Code, Error
from sql_helper.features.health.checks import TOPICS, Check
from sql_helper.features.health.probe import Probe, Unchecked
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.features.health.wording import count
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.results.findings import Finding, report
from sql_helper.results.listing import one_line
from sql_helper.results.reply import Reply

_USUAL = Thresholds()


@dataclass
class _Diagnosis:
    findings: list[Finding] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    gaps: dict[Unchecked, list[str]] = field(default_factory=dict)
    """The checks that each cause kept from being made in full."""


async def diagnose_database(call: Call, topic: str = "", thresholds: Thresholds = _USUAL) -> Reply:
    checks = TOPICS[topic] if topic else {name: check for each in TOPICS.values() for name, check in each.items()}

    async def work(job: Job) -> Reply:
        probe, diagnosis = Probe(job, thresholds), _Diagnosis()
        try:
            await probe.look_around()
            for name, check in checks.items():
                await _run(name, check, probe, diagnosis)
        finally:
            await probe.release()
        cap = call.database.settings.max_reply_bytes
        return report(_status(checks, diagnosis), diagnosis.findings, cap, diagnosis.background if topic else ())

    return await call.run(work)


async def _run(name: str, check: Check, probe: Probe, diagnosis: _Diagnosis) -> None:
    try:
        async for result in check(probe):
            if isinstance(result, Finding):
                diagnosis.findings.append(result)
            elif isinstance(result, Unchecked):
                diagnosis.gaps.setdefault(result, []).append(name)
            else:
                diagnosis.background.append(result)
    except Error as error:
        if error.code is Code.CONNECTION_FAILED:
            raise
        refused = error.code is Code.PERMISSION_DENIED
        fix = f"Have its owner grant that to {probe.role}." if refused else "Call again."
        diagnosis.gaps.setdefault(Unchecked(one_line(error.message, 200), fix), []).append(name)


def _status(checks: Mapping[str, Check], diagnosis: _Diagnosis) -> str:
    incomplete = {name for names in diagnosis.gaps.values() for name in names}
    complete = [name for name in checks if name not in incomplete]
    if found := len(diagnosis.findings):
        verdict = f"{count(found, 'finding')}, worst first; nothing was changed, and the fixes are for a person to run"
    elif incomplete:
        verdict = f"no problems found in {len(complete)} of {len(checks)} checks" if complete else "no verdict"
    else:
        verdict = "no problems found"
    gaps = [
        f"not checked: {', '.join(names)}: {gap.why}" + (f"; fix: {gap.fix}" if gap.fix else "")
        for gap, names in diagnosis.gaps.items()
    ]
    return "\n".join([verdict, *gaps, *([f"checked: {', '.join(complete)}"] if complete else [])])
