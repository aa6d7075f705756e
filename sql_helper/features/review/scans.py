"""The tables that a plan reads, with the facts that advice about them needs."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.catalog.model import Relation
from sql_helper.catalog.queries import query
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.session import Session
from sql_helper.features.review.plan import Plan, Step
from sql_helper.features.review.predicates import Predicate, predicates

TINY_ROWS = 10_000


class Index(NamedTuple):
    name: str
    method: str
    operator_class: str
    keys: list[str]


@dataclass(frozen=True)
class Scan:
    step: Step
    table: Relation
    table_rows: int
    indexes: list[Index]
    partition_key: list[str]
    few_valued: list[str]
    filters: list[Predicate]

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


async def scans(session: Session, plan: Plan, snapshot: Snapshot) -> list[Scan]:
    found = []
    for step in plan.root.walk():
        facts = step.facts
        if step.kind.endswith("Scan") and (
            table := snapshot.lookup(facts.get("Schema"), facts.get("Relation Name", ""))
        ):
            [(rows, indexes, partition_key, few_valued)] = await session.fetch(query(__package__, "scanned"), table.oid)
            conditions = (facts[key] for key in ("Filter", "Index Cond", "Recheck Cond") if key in facts)
            filters = [predicate for condition in conditions for predicate in predicates(condition, facts["Alias"])]
            found.append(
                Scan(step, table, rows, [Index(*json.loads(i)) for i in indexes], partition_key, few_valued, filters)
            )
    return found


def _comparable(key: str) -> str:
    return re.sub(r"[()\s]|::text", "", key.replace(" DESC", "").split(" NULLS ")[0])
