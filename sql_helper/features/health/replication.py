"""Standbys that fall behind, and slots that nobody drains."""

from sql_helper.db.records import Record
from sql_helper.features.health.probe import Probe, Results
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.features.health.wording import grouped
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.text.wording import MB, count, duration, one_line, size

_CATCH_UP = "Look on the standby for paused replay, long queries that hold it up, and a slow disk or network."


async def lag(probe: Probe) -> Results:
    def line(row: Record) -> str:
        late = f" and {duration(row['seconds'])}" if row["seconds"] else ""
        return f"{quote.shown(one_line(row['application'], 64))} (pid {row['pid']}): {size(row['bytes'])}{late} behind"

    if probe.is_standby:
        [standby] = await probe.rows("standby")
        finding = _own_lag(standby, probe.thresholds)
        if finding:
            yield finding
    rows = await probe.rows("replicas")
    if any(row["state"] is None for row in rows):
        yield probe.needs_statistics_role("this role may not see how far standbys have got")
    behind = [row for row in rows if _is_behind(row, probe.thresholds)]
    if behind:
        yield grouped(Severity.WARNING, f"replication lag on {count(len(behind), 'standby')}", behind, line, _CATCH_UP)


def _is_behind(row: Record, thresholds: Thresholds) -> bool:
    backlog = row["bytes"] or 0
    delay = row.get("delay", 0)
    # Time counts only with a real backlog: after a quiet spell, the first new record makes a standby look late.
    is_late = backlog >= MB and (row["seconds"] or 0) >= thresholds.replication_seconds + delay
    return is_late or (backlog >= thresholds.replication_bytes and not delay)


def _own_lag(row: Record, thresholds: Thresholds) -> Finding | None:
    evidence = f"{size(max(row['bytes'], 0))} of WAL is received and not replayed"
    if row["seconds"] is not None:
        evidence += f"; the last commit replayed is {duration(row['seconds'])} old"
    if row["paused"]:
        return Finding(Severity.WARNING, "replay is paused on this standby", evidence, "SELECT pg_wal_replay_resume();")
    if not row["streaming"]:
        fix = "Unless it is fed from an archive, check primary_conninfo, the primary and this server's log."
        return Finding(Severity.WARNING, "this standby is not streaming from a primary", evidence, fix)
    if _is_behind(row, thresholds):
        return Finding(Severity.WARNING, "this standby is behind, so reads see old data", evidence, _CATCH_UP)
    return None


async def slots(probe: Probe) -> Results:
    def line(row: Record) -> str:
        facts = [
            "in use" if row["active"] else "no consumer",
            "its WAL is lost" if row["lost"] else f"keeps {size(row['bytes'] or 0)} of WAL",
            row["age"] and f"holds vacuum back by {count(row['age'], 'transaction')}",
        ]
        return f"{row['name']}: {', '.join(filter(None, facts))}"

    def fix(row: Record) -> str:
        if row["active"]:
            return f"-- find out why the consumer of {row['name']} is slow"
        return f"SELECT pg_drop_replication_slot({quote.shown(row['name'])}); -- its consumer must then start afresh"

    rows = await probe.rows("slots", probe.thresholds.slot_bytes, probe.thresholds.slot_age)
    if rows:
        yield grouped(Severity.WARNING, count(len(rows), "stale replication slot"), rows, line, fix)
