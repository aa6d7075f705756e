"""diagnose_database: what is wrong now, worst first."""

from collections.abc import Mapping, Sequence

from sql_helper.db.limits import Lane, Timeout
from sql_helper.features.health import slowdowns
from sql_helper.features.health.best_indexes import best_indexes
from sql_helper.features.health.checks import BY_TOPIC
from sql_helper.features.health.examiner import Examiner, Result, collect
from sql_helper.features.health.probe import Check, Unchecked
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.features.health.watch import wait_events, watch
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.results.findings import Finding, report
from sql_helper.results.reply import Reply
from sql_helper.text.wording import count

TOPICS = [*BY_TOPIC, "indexes"]
_USUAL = Thresholds()
_STATEMENT = Timeout(10, "diagnose_database")
_LOCK = Timeout(0.25, "diagnose_database")


async def diagnose_database(call: Call, topic: str = "", thresholds: Thresholds = _USUAL, seconds: float = 0) -> Reply:
    checks = _checks(topic, is_watching=bool(seconds))
    usual = call.database.limits(Lane.DIAGNOSIS)
    limits = usual._replace(statement=min(usual.statement, _STATEMENT), lock=min(usual.lock, _LOCK))

    async def work(job: Job) -> Reply:
        examiner = Examiner(job, limits, thresholds)
        watched = await watch(examiner, seconds) if seconds else None
        by_name = await examiner.run(checks, watched)
        if topic == "indexes":
            by_name["indexes for the recorded statements"] = await collect(best_indexes(examiner), examiner.role)
        results = [result for its_results in by_name.values() for result in its_results]
        findings = [result for result in results if isinstance(result, Finding)]
        background = [result for result in results if isinstance(result, str)] if topic or seconds else []
        status = _status(by_name, len(findings))
        return report(status, findings, call.database.settings.max_reply_bytes, background)

    return await call.run(work)


def _checks(topic: str, *, is_watching: bool) -> dict[str, Check]:
    checks: dict[str, Check] = {}
    for name, its_checks in BY_TOPIC.items():
        if topic in ("", name):
            checks |= its_checks
    if is_watching:
        checks |= {"slowdowns": slowdowns.check, "wait events": wait_events}
    return checks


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
