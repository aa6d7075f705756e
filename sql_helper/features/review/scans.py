"""The tables that a plan reads, with the facts that advice about them needs."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.batch import Batch
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.features.review.plan import Plan, PlanNode
from sql_helper.sql.predicates import Predicate, alternatives, predicates

TINY_ROWS = 10_000


class Index(NamedTuple):
    name: str
    method: str
    operator_class: str
    keys: list[str]


@dataclass(frozen=True)
class Scan:
    step: PlanNode
    table: Relation
    table_rows: int
    indexes: list[Index]
    partition_key: list[str]
    few_valued: list[str]
    filters: list[Predicate]
    alternatives: list[list[list[Predicate]]]
    """For each OR in its filter, the predicates of each side."""

    @property
    def is_large(self) -> bool:
        return self.step.kind == "Seq Scan" and self.table_rows >= TINY_ROWS

    def type_of(self, predicate: Predicate) -> str:
        column = self.table.column(predicate.column)
        return column.type if column else ""

    def is_plain(self, predicate: Predicate) -> bool:
        return predicate.is_plain(self.type_of(predicate))

    def index_on(self, keys: list[str], method: str = "btree", operator_class: str = "") -> Index | None:
        """One that starts with these keys."""
        wanted = list(map(_comparable, keys))
        for index in self.indexes:
            fits = index.method == method and operator_class.removeprefix("text_") in index.operator_class
            if fits and list(map(_comparable, index.keys[: len(keys)])) == wanted:
                return index
        return None


async def scans(batch: Batch, plan: Plan, snapshot: Snapshot) -> list[Scan]:
    tables = {}
    for node in plan.root.walk():
        table = snapshot.lookup(node.facts.get("Schema"), node.facts.get("Relation Name", ""))
        if table and node.kind.endswith("Scan"):
            tables[node] = table
    oids = list({table.oid for table in tables.values()})
    by_oid = {row["oid"]: row for row in await batch.fetch(own(sql_file(__package__, "scanned"), oids))}
    return [_scan(node, table, by_oid[table.oid]) for node, table in tables.items() if table.oid in by_oid]


def _scan(node: PlanNode, table: Relation, row: Record) -> Scan:
    facts = node.facts
    conditions = [facts[key] for key in ("Filter", "Index Cond", "Recheck Cond") if key in facts]
    filters = [predicate for condition in conditions for predicate in predicates(condition, facts["Alias"])]
    either = list(alternatives(facts.get("Filter", ""), facts["Alias"]))
    _, rows, indexes, partition_key, few_valued = row
    return Scan(node, table, rows, [Index(*index) for index in indexes], partition_key, few_valued, filters, either)


def _comparable(key: str) -> str:
    return re.sub(r"[()\s]|::text", "", key.replace(" DESC", "").split(" NULLS ")[0])
