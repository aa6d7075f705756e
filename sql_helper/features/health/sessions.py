"""Connections that run out, and transactions that stay open."""

from collections.abc import Sequence
from itertools import groupby

from sql_helper.db.records import Record
from sql_helper.features.health import wording
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.features.health.wording import grouped
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text.wording import count, duration, one_line

HIDDEN = "this role may not see what other roles' sessions do"
_HARM = "keeping locks and holding back vacuum"


async def clients(probe: Probe) -> tuple[Sequence[Record], list[Unchecked]]:
    """The other clients of this database that can be seen, and why the rest cannot."""
    rows = [row for row in await probe.rows("activity") if row["is_client_here"]]
    gaps = [probe.needs_statistics_role(HIDDEN)] if any(row["hidden"] for row in rows) else []
    if any(row["state"] == "disabled" for row in rows):
        fix = "ALTER SYSTEM SET track_activities = on; SELECT pg_reload_conf();"
        gaps.append(Unchecked("track_activities is off", fix))
    return [row for row in rows if row["state"] and row["state_seconds"] is not None], gaps


async def connections(probe: Probe) -> Results:
    def users(row: Record) -> str:
        application = row["application"] and f"application {quote.shown(one_line(row['application'], 64))}"
        facts = [f"role {quote.identifier(row['role'] or '?')}", application, row["state"]]
        return f"{row['connections']} of {', '.join(filter(None, facts))}"

    def limit_of(row: Record) -> tuple[str, str, int, int]:
        return row["scope"], row["name"], row["allowed"], row["used"]

    for (scope, name, allowed, used), rows in groupby(await probe.rows("connections"), limit_of):
        if used < allowed * probe.thresholds.connections_share:
            continue
        if scope == "server":
            owner, more = "the server", "raise max_connections and restart"
        else:
            owner = f"{scope} {quote.identifier(name)}"
            more = f"ALTER {scope.upper()} {quote.identifier(name)} CONNECTION LIMIT {2 * max(allowed, used)};"
        full = used >= allowed * probe.thresholds.connections_critical_share
        title = f"{owner} has {used} of {allowed} connections in use"
        fix = f"Shrink these clients' pools or put a pooler in front; else {more}"
        yield grouped(Severity.CRITICAL if full else Severity.WARNING, title, list(rows), users, fix)


async def transactions(probe: Probe) -> Results:
    def terminate(row: Record) -> str:
        return f"SELECT pg_terminate_backend({row['pid']});"

    rows, gaps = await clients(probe)
    for gap in gaps:
        yield gap
    idle, long = [], []
    for row in rows:
        is_idle = row["state"].startswith("idle in transaction")
        if is_idle and row["state_seconds"] >= probe.thresholds.idle_transaction_seconds:
            idle.append(row)
        elif (row["transaction_seconds"] or -1) >= probe.thresholds.long_transaction_seconds:
            long.append(row)
    if idle:
        title = f"{count(len(idle), 'session')} idle in transaction, {_HARM}"
        yield grouped(Severity.WARNING, title, idle, wording.session, terminate)
    if long:
        long.sort(key=lambda row: -row["transaction_seconds"])
        title = f"{count(len(long), 'long transaction')}, {_HARM}"
        yield grouped(Severity.WARNING, title, long, wording.session, terminate)
    patience = probe.thresholds.idle_transaction_seconds
    left = [row for row in await probe.rows("prepared") if row["seconds"] >= patience]
    if left:
        title = f"{count(len(left), 'prepared transaction')} left unfinished, {_HARM}"
        yield grouped(Severity.WARNING, title, left, prepared_line, lambda row: end_prepared(row["gid"]))


def prepared_line(row: Record) -> str:
    role = quote.identifier(row["role"] or "?")
    return f"{quote.shown(row['gid'])}, prepared {duration(row['seconds'])} ago by role {role}"


def end_prepared(gid: str) -> str:
    return f"ROLLBACK PREPARED {quote.shown(gid)}; -- or COMMIT PREPARED, if its coordinator decided so"
