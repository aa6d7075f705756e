"""The sizes, statistics and indexes of the tables that plans read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.batch import Batch
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.sql import quote
from sql_helper.sql.indexes import Definition, read_definition
from sql_helper.tuning.plan import Plan, PlanNode

# Past this many, the partitions that no plan reads are not looked at.
MOST_PARTITIONS = 50
_TABLE_SCANS = "Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan"
_COST_OF_A_TINY_TABLE = 100


class ColumnStatistics(NamedTuple):
    width: int
    distinct: float
    null_share: float
    shares: Mapping[str, float]
    """Of each value, if the column has only a few. The values are compared with, and never shown."""


class ExistingIndex(NamedTuple):
    name: str
    definition: Definition
    octets: int
    can_be_dropped: bool


class Traffic(NamedTuple):
    inserts: int
    updates: int
    deletes: int
    scans: int


@dataclass(frozen=True)
class TableFacts:
    rows: int
    pages: int
    indexes: Sequence[ExistingIndex]
    partition_key: Sequence[str]
    columns: Mapping[str, ColumnStatistics]
    """Empty if it was never analysed, or if row security hides its statistics."""
    traffic: Traffic | None
    has_long_values: bool
    """Some column has values too long to be kept in their rows."""


@dataclass(frozen=True)
class Tables:
    snapshot: Snapshot
    facts: Mapping[Relation, TableFacts]
    extensions: Mapping[str, str]
    """The quoted schemas of those that matter here."""

    def parts(self, table: Relation) -> dict[Relation, TableFacts]:
        """Where its rows are stored."""
        return {part: self.facts[part] for part in stored_in(table) if part in self.facts}

    def rows(self, table: Relation) -> int:
        return sum(facts.rows for facts in self.parts(table).values())


async def look_up_tables(batch: Batch, plans: Iterable[Plan], snapshot: Snapshot) -> Tables:
    named = (table_of(node, snapshot) for plan in plans for node in plan.root.walk())
    wanted = {table for table in named if table and table.relkind in "rm"}
    for whole in {indexed_as(table) for table in wanted}:
        partitions = stored_in(whole)
        if len(partitions) <= MOST_PARTITIONS:
            wanted.update(partitions)
    scanned = own(sql_file(__package__, "scanned"), sorted(table.oid for table in wanted))
    rows, extensions = await batch.fetch_all([scanned, own(sql_file(__package__, "extensions"))])
    facts = {snapshot.by_oid[row["oid"]]: _facts(row) for row in rows}
    return Tables(snapshot, facts, dict(extensions))


def table_of(node: PlanNode, snapshot: Snapshot) -> Relation | None:
    return snapshot.lookup(node.facts.get("Schema"), node.facts.get("Relation Name", ""))


def unseen_tables(plan: Plan, snapshot: Snapshot) -> list[str]:
    """Those that a costly plan reads through a parent or a view, and that the role may not read by themselves."""
    steps = [node for node in plan.root.walk() if node.kind in _TABLE_SCANS and not table_of(node, snapshot)]
    if sum(step.facts["Total Cost"] for step in steps) < _COST_OF_A_TINY_TABLE:
        return []
    return [quote.qualified(step.facts["Schema"], step.facts["Relation Name"]) for step in steps]


def indexed_as(table: Relation) -> Relation:
    """A partition gets its indexes from the whole table, so that later partitions have them too."""
    return table.root if table.root.relkind == "p" else table


def stored_in(table: Relation) -> list[Relation]:
    if table.relkind != "p":
        return [table]
    return [member for member in table.family() if member.relkind == "r"]


def _facts(row: Record) -> TableFacts:
    indexes = [ExistingIndex(name, read_definition(sql), *rest) for name, sql, *rest in row["indexes"]]
    columns = {}
    for name, width, distinct, null_share, values, shares in row["columns"]:
        count = _count_of_values(distinct, row["rows"])
        by_value = dict(zip(values or (), shares or (), strict=False))
        columns[name] = ColumnStatistics(width, max(count, 1), null_share, by_value)
    traffic = Traffic(*row["traffic"]) if row["traffic"] else None
    return TableFacts(
        row["rows"], row["pages"], indexes, row["partition_key"], columns, traffic, row["has_long_values"]
    )


def _count_of_values(n_distinct: float, rows: int) -> float:
    if n_distinct == 0:  # unknown, as for json, whose values cannot be compared
        return rows
    if n_distinct < 0:  # a share of the rows
        return -n_distinct * rows
    return n_distinct
