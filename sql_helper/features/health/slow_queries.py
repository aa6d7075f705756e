"""What runs now, and what has taken the most time."""

from sql_helper.db.records import Record
from sql_helper.features.health import recorded, sessions, wording
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.features.health.wording import grouped
from sql_helper.results.findings import Severity
from sql_helper.text.wording import count, duration

_LISTED = 10


async def running(probe: Probe) -> Results:
    rows, gaps = await sessions.clients(probe)
    for gap in gaps:
        yield gap
    active = [row for row in rows if row["state"] == "active"]
    slow = [row for row in active if row["state_seconds"] >= probe.thresholds.running_seconds]
    others = [row for row in active if row["state_seconds"] < probe.thresholds.running_seconds]
    if slow:
        title = f"{count(len(slow), 'query', 'queries')} running for up to {duration(slow[0]['state_seconds'])}"
        yield grouped(Severity.WARNING, title, slow, wording.session, _stop)
    if others:
        yield "also running now:" if slow else "running now:"
        yield "\n".join(f"  {line}" for line in wording.first_lines(others, wording.session, _LISTED))
    elif not slow and not gaps:
        yield "running now: nothing"


def _stop(row: Record) -> str:
    if (row["wait"] or "").startswith("Lock:"):
        return '-- for those that wait on a lock, end the root blocker: diagnose_database(topic="locks")'
    return f"SELECT pg_cancel_backend({row['pid']});"


async def history(probe: Probe) -> Results:
    schema = await recorded.find_schema(probe)
    if isinstance(schema, Unchecked):
        yield schema
        return
    wanted = probe.thresholds.statement_calls, probe.thresholds.statement_mean_seconds
    rows = await probe.rows("statements", *wanted, schema=schema)
    visible = [row for row in rows if row["sql"] is not None]
    if len(visible) < len(rows):
        yield probe.needs_statistics_role(sessions.HIDDEN)
    slow = [row for row in visible if row["slow"]]
    if slow:
        title = f"{count(len(slow), 'statement')} slow on average, by pg_stat_statements"
        yield grouped(Severity.NOTE, title, slow, _line, "Pass each to review_sql for its plan and index advice.")
    top = [f"  {_line(row)}" for row in visible if row["top"]]
    if top:
        yield "\n".join(["most total time, by pg_stat_statements:", *top])


def _line(row: Record) -> str:
    calls = row["calls"]
    each = f"{count(calls, 'call')} of {duration(row['seconds'] / calls)} and {count(row['rows'] // calls, 'row')}"
    return f"{duration(row['seconds'])} ({row['share']:.0%}) in {each}: {wording.statement(row['sql'])}"
