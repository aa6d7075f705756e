"""What comes of too little vacuuming."""

from collections.abc import Iterator, Sequence

from sql_helper.db.records import Record
from sql_helper.features.health.horizon import with_its_cause
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.features.health.wording import first_names, grouped, name
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.text.wording import count, duration, size

_IDS_BEFORE_WRAPAROUND = 1 << 31
_NAMED = 3
# Times the size needed. A B-tree that takes random keys is a third empty when healthy.
_BLOATED_TABLE, _BLOATED_INDEX = 2, 3


async def wraparound(probe: Probe) -> Results:
    def line(row: Record) -> str:
        return f"database {quote.identifier(row['name'])}: oldest {row['kind']} id is {row['age']:,} old"

    rows = await probe.rows("wraparound", probe.thresholds.wraparound_age)
    if rows:
        age = rows[0]["age"]
        severity = Severity.CRITICAL if age >= probe.thresholds.wraparound_critical_age else Severity.WARNING
        title = f"{age / _IDS_BEFORE_WRAPAROUND:.0%} of the way to wraparound, when the server refuses all writes"
        fix = "VACUUM (FREEZE); -- in each of them, once old transactions and stale replication slots are gone"
        yield grouped(severity, title, rows, line, fix)


async def lag(probe: Probe) -> Results:
    if probe.lacks_counters:
        yield probe.lacks_counters
        return
    if not probe.autovacuums:
        fix = "ALTER SYSTEM SET autovacuum = on;\nSELECT pg_reload_conf();"
        yield Finding(Severity.WARNING, "autovacuum is off, so dead rows and stale statistics pile up", fix=fix)
    rows = await probe.rows("vacuum_lag", probe.thresholds.dead_rows, probe.thresholds.unanalyzed_rows)
    behind = [row for row in rows if row["needs_vacuum"]]
    if behind:
        title = f"vacuum is behind on {count(len(behind), 'table')}"
        found = grouped(Severity.WARNING, title, behind, _dead_rows, lambda row: _catch_up("VACUUM (ANALYZE)", row))
        yield await with_its_cause(probe, found, behind)
    stale = [row for row in rows if row["needs_analyze"] and not row["needs_vacuum"]]
    if stale:
        stale.sort(key=lambda row: -row["changed"])
        title = f"the planner's statistics are stale on {count(len(stale), 'table')}"
        yield grouped(Severity.NOTE, title, stale, _changed_rows, lambda row: _catch_up("ANALYZE", row))


def _dead_rows(row: Record) -> str:
    last = "no vacuum on record" if row["seconds"] is None else f"vacuumed {duration(row['seconds'])} ago"
    return f"{name(row)}: {row['dead']:,} dead rows to {row['live']:,} live, {last}"


def _changed_rows(row: Record) -> str:
    return f"{name(row)}: {row['changed']:,} rows changed since ANALYZE, {row['live']:,} live"


def _catch_up(command: str, row: Record) -> str:
    opt_in = f"\nALTER TABLE {name(row)} RESET (autovacuum_enabled); -- it is off" if row["opted_out"] else ""
    return f"{command} {name(row)};{opt_in}"


async def bloat(probe: Probe) -> Results:
    def is_bloated(row: Record) -> bool:
        factor = _BLOATED_INDEX if row["is_index"] else _BLOATED_TABLE
        return bool(row["bytes"] >= max(factor * row["needed"], row["needed"] + probe.thresholds.bloat_bytes))

    def line(row: Record) -> str:
        kind = "index" if row["is_index"] else "table"
        return f"{kind} {name(row)}: {size(row['bytes'])}, where about {size(row['needed'])} would do"

    def rebuild(row: Record) -> str:
        if row["is_index"]:
            return f"REINDEX INDEX CONCURRENTLY {name(row)};"
        return f"VACUUM (FULL, ANALYZE) {name(row)}; -- blocks reads and writes while it runs"

    rows = await probe.rows("bloat", probe.thresholds.bloat_bytes)
    bloated = [row for row in rows if row["needed"] is not None and is_bloated(row)]
    if bloated:
        bloated.sort(key=lambda row: row["needed"] - row["bytes"])
        wasted = size(sum(row["bytes"] - row["needed"] for row in bloated))
        title = f"bloat: an estimated {wasted} is empty space in {count(len(bloated), 'relation')}"
        yield await with_its_cause(probe, grouped(Severity.WARNING, title, bloated, line, rebuild), bloated)
    for gap in _without_statistics(probe, [row for row in rows if row["needed"] is None]):
        yield gap


def _without_statistics(probe: Probe, rows: Sequence[Record]) -> Iterator[Unchecked]:
    unanalysed = sorted({name(row, "table_name") for row in rows if row["readable"]})
    if unanalysed:
        fix = f"ANALYZE {', '.join(unanalysed[:_NAMED])};"
        yield Unchecked(f"there are no column statistics for {first_names(unanalysed, _NAMED)}", fix)
    unreadable = sorted({name(row, "table_name") for row in rows if not row["readable"]})
    if unreadable:
        fix = f"GRANT SELECT ON {', '.join(unreadable[:_NAMED])} TO {probe.role}; -- row security hides them too"
        yield Unchecked(f"this role may not read the column statistics of {first_names(unreadable, _NAMED)}", fix)
