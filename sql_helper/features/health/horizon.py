"""Names the old snapshot behind dead rows, since no kind of VACUUM frees them while it lasts."""

from collections.abc import Sequence
from dataclasses import replace

from sql_helper.db.records import Record
from sql_helper.features.health import sessions, wording
from sql_helper.features.health.probe import Probe
from sql_helper.results.findings import Finding
from sql_helper.sql import quote
from sql_helper.text.wording import count

_DEAD_SHARE = 0.2


async def with_its_cause(probe: Probe, finding: Finding, tables: Sequence[Record]) -> Finding:
    """Each of `tables` has its dead and live rows, and the seconds since it was last vacuumed or analysed."""
    with_dead_rows = [table for table in tables if table["dead"] > table["live"] * _DEAD_SHARE]
    if not with_dead_rows:
        return finding
    holders = [holder for holder in await probe.rows("horizon") if _is_old(probe, holder, with_dead_rows)]
    if not holders:
        return finding
    described = [await _describe(probe, holder) for holder in holders[: wording.SHOWN]]
    return replace(
        finding,
        title=f"{finding.title}, behind an old snapshot: until that ends, even VACUUM FULL frees no row that it can see",
        evidence="\n".join([*(line for line, _ in described), finding.evidence]),
        fix="\n".join([*(fix for _, fix in described), "-- and only then:", finding.fix]),
    )


def _is_old(probe: Probe, holder: Record, tables: Sequence[Record]) -> bool:
    if holder["seconds"] is None:
        return bool(holder["kind"] == "unused slot" or holder["age"] >= probe.thresholds.old_snapshot_age)
    visits = [table["visited"] for table in tables if table["visited"] is not None]
    return bool(holder["seconds"] >= min([probe.thresholds.idle_transaction_seconds, *visits]))


async def _describe(probe: Probe, holder: Record) -> tuple[str, str]:
    """The holder, and how to end it."""
    name, held = holder["name"], f"held for {count(holder['age'], 'transaction')} by"
    if holder["kind"] == "prepared":
        return f"{held} prepared transaction {quote.shown(name)}", sessions.end_prepared(name)
    if holder["kind"] == "unused slot":
        drop = f"SELECT pg_drop_replication_slot({quote.shown(name)}); -- its consumer must then start afresh"
        return f"{held} replication slot {name}, which has no consumer", drop
    if holder["kind"] == "slot":
        return f"{held} replication slot {name}", "-- end the oldest transaction on that slot's standby"
    found = [wording.session(row) for row in await probe.rows("activity") if str(row["pid"]) == name]
    session = found[0] if found else f"pid {name}"
    return f"{held} {session}", f"SELECT pg_terminate_backend({name});"
