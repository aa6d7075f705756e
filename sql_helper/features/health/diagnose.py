"""diagnose_database: what is wrong now, worst first."""

from collections.abc import Mapping, Sequence

from sql_helper.catalog.files import sql_file
from sql_helper.db.batch import Batch
from sql_helper.db.limits import Lane, Timeout
from sql_helper.db.profile import Purpose
from sql_helper.db.query import own
from sql_helper.errors import Code, Error
from sql_helper.features.health.checks import TOPICS, Check
from sql_helper.features.health.probe import Probe, Unchecked
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.results.findings import Finding, report
from sql_helper.results.reply import Reply
from sql_helper.text.wording import count, one_line

_USUAL = Thresholds()
_STATEMENT = Timeout(10, "diagnose_database")
_LOCK = Timeout(0.25, "diagnose_database")

Result = Finding | Unchecked | str


async def diagnose_database(call: Call, topic: str = "", thresholds: Thresholds = _USUAL) -> Reply:
    checks = TOPICS[topic] if topic else {name: check for each in TOPICS.values() for name, check in each.items()}
    usual = call.database.limits(Lane.DIAGNOSIS)
    limits = usual._replace(statement=min(usual.statement, _STATEMENT), lock=min(usual.lock, _LOCK))

    async def work(job: Job) -> Reply:
        async with borrow(job, Purpose.CATALOG, limits) as session:
            [server] = await session.fetch(own(sql_file(__package__, "server")), last=True)
            batch = Batch(session)
            probe = Probe(batch, thresholds, server)
            by_check = await batch.run(_run(check, probe) for check in checks.values())
        results = [result for its_results in by_check for result in its_results]
        findings = [result for result in results if isinstance(result, Finding)]
        background = [result for result in results if isinstance(result, str)] if topic else []
        status = _status(dict(zip(checks, by_check, strict=True)), len(findings))
        return report(status, findings, call.database.settings.max_reply_bytes, background)

    return await call.run(work)


async def _run(check: Check, probe: Probe) -> list[Result]:
    results = []
    try:
        async for result in check(probe):
            results.append(result)
    except Error as error:
        is_refused = error.code is Code.PERMISSION_DENIED
        fix = f"Have its owner grant that to {probe.role}." if is_refused else "Call again."
        results.append(Unchecked(one_line(error.message, 200), fix))
    return results


def _status(by_check: Mapping[str, Sequence[Result]], findings: int) -> list[str]:
    checks_by_gap: dict[Unchecked, list[str]] = {}
    complete = []
    for name, results in by_check.items():
        gaps = [result for result in results if isinstance(result, Unchecked)]
        for gap in gaps:
            checks_by_gap.setdefault(gap, []).append(name)
        if not gaps:
            complete.append(name)
    lines = [_verdict(findings, len(complete), len(by_check))]
    for gap, names in checks_by_gap.items():
        fix = f"; fix: {gap.fix}" if gap.fix else ""
        lines.append(f"not checked: {', '.join(names)}: {gap.why}{fix}")
    if complete:
        lines.append(f"checked: {', '.join(complete)}")
    return lines


def _verdict(findings: int, complete: int, total: int) -> str:
    if findings:
        return f"{count(findings, 'finding')}, worst first; nothing was changed, and the fixes are for a person to run"
    if complete == total:
        return "no problems found"
    return f"no problems found in {complete} of {total} checks" if complete else "no verdict"
