"""Sequences that are about to outgrow their column or their own range."""

from dataclasses import dataclass

from sql_helper.db.records import Record
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.features.health.wording import first_names, grouped, name
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text.wording import count

# Reading a sequence locks it until the transaction ends, and the server's lock table holds only some thousands.
_BATCH = 500
_BIGINT_MIN, _BIGINT_MAX = -(2**63), 2**63 - 1
_TYPE_BOUNDS = {-(2**15), 2**15 - 1, -(2**31), 2**31 - 1, _BIGINT_MIN, _BIGINT_MAX}


@dataclass(frozen=True)
class _Usage:
    row: Record
    value: int
    limit: int
    share: float

    def __str__(self) -> str:
        row, fills = self.row, ""
        if row["column_name"]:
            kind = "smallint" if row["column_bytes"] == 2 else "integer"
            fills = f", and fills {kind} column {self._table()}.{quote.identifier(row['column_name'])}"
        return f"{name(row)} is at {self.value:,} of {self.limit:,} ({self.share:.0%}){fills}"

    def fix(self) -> str:
        row, steps = self.row, []
        if self.limit == _column_bound(row):
            column = quote.identifier(row["column_name"])
            change = f"ALTER TABLE {self._table()} ALTER COLUMN {column} TYPE bigint;"
            steps.append(f"{change} -- rewrites and locks the table; widen columns that reference it too")
        if _BIGINT_MIN < row["bound"] < _BIGINT_MAX and not row["cycles"]:
            bound = "MAXVALUE" if row["step"] > 0 else "MINVALUE"
            steps.append(f"ALTER SEQUENCE {name(row)} AS bigint NO {bound};")
        return "\n".join(steps) or f"-- no type is wider: restart {name(row)} in a range that is free"

    def _table(self) -> str:
        return quote.qualified(self.row["table_schema"], self.row["table_name"])


async def near_limit(probe: Probe) -> Results:
    rows = [row for row in await probe.rows("sequences") if _limit(row) is not None]
    forbidden = {row["oid"]: quote.identifier(row["schema"]) for row in rows if not row["readable"]}
    if forbidden:
        schemas = ", ".join(sorted(set(forbidden.values()))[:10])
        fix = f"GRANT SELECT ON ALL SEQUENCES IN SCHEMA {schemas} TO {probe.role};"
        yield Unchecked(f"this role may not read {count(len(forbidden), 'sequence')}", fix)
    locked = sorted({name(row) for row in rows if row["locked"]})
    if locked:
        yield Unchecked(f"another transaction has locked {first_names(locked, 3)}", "Call again.")
    oids = list({row["oid"] for row in rows if row["readable"] and not row["locked"]})
    batches = [oids[start : start + _BATCH] for start in range(0, len(oids), _BATCH)]
    values = {row["oid"]: row["value"] for row in await probe.rows_for_each("sequence_values", batches)}
    usages = [_usage(row, values[row["oid"]]) for row in rows if values.get(row["oid"]) is not None]
    near = [usage for usage in usages if usage.share >= probe.thresholds.sequence_share]
    if near:
        near.sort(key=lambda usage: -usage.share)
        severity = Severity.CRITICAL if near[0].share >= probe.thresholds.sequence_critical_share else Severity.WARNING
        title = f"{count(len(near), 'sequence')} near the limit, past which inserts fail"
        yield grouped(severity, title, near, str, _Usage.fix)


def _usage(row: Record, value: int) -> _Usage:
    limit = _limit(row)
    assert limit is not None
    # A range that the owner chose, such as 900000 to 999999, is unused at its start.
    origin = 0 if limit in _TYPE_BOUNDS else row["start"]
    share = (value - origin) / (limit - origin) if limit != origin else 1
    return _Usage(row, value, limit, share)


def _limit(row: Record) -> int | None:
    """None for a sequence that starts over before any column overflows."""
    column, own = _column_bound(row), int(row["bound"])
    if column is not None:
        overflows_first = column < own if row["step"] > 0 else column > own
        if overflows_first:
            return column
    return None if row["cycles"] else own


def _column_bound(row: Record) -> int | None:
    if not row["column_bytes"]:
        return None
    half: int = 1 << (8 * row["column_bytes"] - 1)
    return half - 1 if row["step"] > 0 else -half
