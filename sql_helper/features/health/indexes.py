"""Indexes that cost without serving, and those that foreign keys lack."""

import re

from sql_helper.db.records import Record
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.features.health.wording import grouped, name
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text.wording import count, duration, size

_LEFT_BY_REINDEX = re.compile(r"_cc(new|old)\d*$")


async def invalid(probe: Probe) -> Results:
    def repair(row: Record) -> str:
        if row["partitioned"]:
            return f"-- build it on each partition that lacks it, then: ALTER INDEX {name(row)} ATTACH PARTITION …"
        if _LEFT_BY_REINDEX.search(row["name"]):
            return _drop(row)
        remark = " -- once no values repeat" if row["is_unique"] else ""
        return f"REINDEX INDEX CONCURRENTLY {name(row)};{remark}"

    rows = await probe.rows("invalid_indexes")
    if rows:
        title = f"{count(len(rows), 'invalid index', 'invalid indexes')}, which no query can use"
        yield grouped(Severity.WARNING, title, rows, _on_table, repair)


async def duplicate(probe: Probe) -> Results:
    def line(row: Record) -> str:
        return f"{_on_table(row)} ({size(row['bytes'])}) is the same as {quote.identifier(row['kept'])}"

    rows = await probe.rows("duplicate_indexes")
    if rows:
        title = f"{count(len(rows), 'duplicate index', 'duplicate indexes')}, slowing writes for nothing"
        yield grouped(Severity.NOTE, title, rows, line, _drop)


async def unused(probe: Probe) -> Results:
    if probe.lacks_counters:
        yield probe.lacks_counters
        return
    limits = probe.thresholds
    rows = await probe.rows("unused_indexes", limits.unused_index_bytes, limits.unused_index_table_scans)
    if not rows:
        return
    age = duration(rows[0]["seconds"])
    if rows[0]["seconds"] < limits.unused_index_seconds:
        yield Unchecked(f"the counters cover {age}, and {duration(limits.unused_index_seconds)} are needed")
        return
    indexes = count(len(rows), "unused index", "unused indexes")
    title = f"{indexes}: no scan on this server in {age}; keep any that is new or that a standby uses"
    yield grouped(Severity.NOTE, title, rows, lambda row: f"{_on_table(row)} ({size(row['bytes'])})", _drop)


async def missing_for_foreign_keys(probe: Probe) -> Results:
    def key(row: Record) -> str:
        return f"{name(row)} ({quote.identifiers(row['columns'])})"

    def line(row: Record) -> str:
        deletes = f", which has had {count(row['parent_deletes'], 'delete')}" if row["parent_deletes"] else ""
        parent = quote.qualified(row["parent_schema"], row["parent"])
        return f"{key(row)}, about {row['rows']:,} rows, references {parent}{deletes}"

    rows = await probe.rows("foreign_keys", probe.thresholds.foreign_key_rows)
    if rows:
        severity = Severity.WARNING if rows[0]["parent_deletes"] else Severity.NOTE
        title = f"{count(len(rows), 'foreign key')} with no index: deleting a referenced row scans the whole table"
        yield grouped(severity, title, rows, line, lambda row: f"CREATE INDEX CONCURRENTLY ON {key(row)};")


def _on_table(row: Record) -> str:
    return f"{name(row)} on {quote.identifier(row['table_name'])}"


def _drop(row: Record) -> str:
    if row.get("partitioned"):
        return f"DROP INDEX {name(row)}; -- locks the table: a partitioned index cannot be dropped concurrently"
    return f"DROP INDEX CONCURRENTLY {name(row)};"
