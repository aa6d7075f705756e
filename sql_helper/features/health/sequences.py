"""Sequences that are about to outgrow their column or their own range."""

from dataclasses import dataclass
from typing import Any

from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.features.health.wording import first_lines, grouped, name
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text.wording import count

# Reading a sequence locks it until the transaction ends, and the server's lock table holds only some thousands.
_BATCH = 500
_TYPE_BOUNDS = {bound for bits in (15, 31, 63) for bound in (2**bits - 1, -(2**bits))}


@dataclass(frozen=True)
class _Use:
    row: Any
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
        if -(2**63) < row["bound"] < 2**63 - 1 and not row["cycles"]:
            steps.append(f"ALTER SEQUENCE {name(row)} AS bigint NO {'MAXVALUE' if row['step'] > 0 else 'MINVALUE'};")
        return "\n".join(steps) or f"-- no type is wider: restart {name(row)} in a range that is free"

    def _table(self) -> str:
        return quote.qualified(self.row["table_schema"], self.row["table_name"])


async def near_limit(probe: Probe) -> Results:
    rows = [row for row in await probe.rows("sequences") if _limit(row) is not None]
    if forbidden := {row["oid"]: quote.identifier(row["schema"]) for row in rows if not row["readable"]}:
        schemas = ", ".join(sorted(set(forbidden.values()))[:10])
        fix = f"GRANT SELECT ON ALL SEQUENCES IN SCHEMA {schemas} TO {probe.role};"
        yield Unchecked(f"this role may not read {count(len(forbidden), 'sequence')}", fix)
    if locked := sorted({name(row) for row in rows if row["locked"]}):
        yield Unchecked(f"another transaction has locked {', '.join(first_lines(locked, str, 3))}", "Call again.")
    oids = list({row["oid"] for row in rows if row["readable"] and not row["locked"]})
    batches = [oids[start : start + _BATCH] for start in range(0, len(oids), _BATCH)]
    values = {row["oid"]: row["value"] for row in await probe.rows_for_each("sequence_values", batches)}
    uses = [_use(row, value) for row in rows if (value := values.get(row["oid"])) is not None]
    if near := sorted((use for use in uses if use.share >= probe.thresholds.sequence_share), key=lambda u: -u.share):
        severity = Severity.CRITICAL if near[0].share >= probe.thresholds.sequence_critical_share else Severity.WARNING
        title = f"{count(len(near), 'sequence')} near the limit, past which inserts fail"
        yield grouped(severity, title, near, str, _Use.fix)


def _use(row: Any, value: int) -> _Use:
    limit = _limit(row)
    assert limit is not None
    # A range that the owner chose, such as 900000 to 999999, is unused at its start.
    origin = 0 if limit in _TYPE_BOUNDS else row["start"]
    return _Use(row, value, limit, (value - origin) / (limit - origin) if limit != origin else 1)


def _limit(row: Any) -> int | None:
    """None for a sequence that starts over before any column overflows."""
    column, own = _column_bound(row), int(row["bound"])
    if column is not None and (column < own if row["step"] > 0 else column > own):
        return column
    return None if row["cycles"] else own


def _column_bound(row: Any) -> int | None:
    if not row["column_bytes"]:
        return None
    half: int = 1 << (8 * row["column_bytes"] - 1)
    return half - 1 if row["step"] > 0 else -half
