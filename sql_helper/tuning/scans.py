"""How a plan reads each table: what it filters on, joins on and sorts by."""

import re
from dataclasses import dataclass
from functools import cached_property

from sql_helper.catalog.model import Relation
from sql_helper.sql import quote
from sql_helper.sql.indexes import Definition, Key, sort_key
from sql_helper.sql.mentions import names_in
from sql_helper.sql.predicates import Predicate, alternatives, predicates
from sql_helper.tuning.plan import Plan, PlanNode
from sql_helper.tuning.tables import ExistingIndex, TableFacts, Tables, indexed_as, table_of

TINY_ROWS = 10_000
# Past this share of a table, reading all of it is about as quick.
SELECTIVE = 0.05
_FEW_VALUES = 20
_COST_OF_A_DEEP_OFFSET = 2000
_FILTERS = "Filter", "Index Cond", "Recheck Cond"
_JOIN_CONDITIONS = "Hash Cond", "Merge Cond", "Join Filter"
_PASSING_ROWS_ON = "Gather", "Gather Merge", "Append", "Merge Append", "Result", "LockRows"
_MIN_OR_MAX = re.compile(r'(?:PARTIAL )?m(?:in|ax)\((?:[\w"]+\.)?(\w+|"[^"]+")\)')


@dataclass(frozen=True)
class Scan:
    step: PlanNode
    table: Relation
    facts: TableFacts
    family_rows: int
    """With those of the table's other partitions."""
    filters: list[Predicate]

    @property
    def table_rows(self) -> int:
        return self.facts.rows

    @property
    def is_large(self) -> bool:
        return self.step.kind == "Seq Scan" and self.family_rows >= TINY_ROWS

    @property
    def keeps_few(self) -> bool:
        return self.step.rows <= self.table_rows * SELECTIVE

    @property
    def alternatives(self) -> list[list[list[Predicate]]]:
        """For each OR in its filter, the predicates of each side."""
        return list(alternatives(self.step.facts.get("Filter", ""), self.step.facts["Alias"]))

    def type_of(self, predicate: Predicate) -> str:
        column = self.table.column(predicate.column)
        return column.type if column else ""

    def is_plain(self, predicate: Predicate) -> bool:
        return predicate.is_plain(self.type_of(predicate))

    def has_few_values(self, column: str) -> bool:
        return column in self.facts.columns and self.facts.columns[column].distinct < _FEW_VALUES

    def index_on(self, column: str, method: str = "btree") -> ExistingIndex | None:
        """One that starts with this column."""
        wanted = Definition((Key(quote.identifier(column)),), method)
        return next((index for index in self.facts.indexes if index.definition.covers(wanted)), None)

    @property
    def indexes_read_whole(self) -> list[ExistingIndex]:
        """The one that it goes through from end to end, if any, as for a count."""
        step = self.step
        if "Index Cond" in step.facts or "Index Name" not in step.facts:
            return []
        if step.parent and step.parent.kind == "Limit":
            return []
        name = quote.identifier(step.facts["Index Name"])
        return [index for index in self.facts.indexes if index.name == name or index.name.endswith(f".{name}")]

    @cached_property
    def joins(self) -> list[list[Key]]:
        """The columns on which each join ties it to another table."""
        *_, root = self.step, *self.step.ancestors()
        # In a nested loop, the condition is on the other table's scan.
        found = (self._joined_on(node, (*_JOIN_CONDITIONS, *_FILTERS)) for node in root.walk() if node is not self.step)
        return [keys for keys in found if keys]

    @property
    def join_to_few(self) -> list[Key]:
        """The columns of a join that keeps few of this table's rows, because its other side is small."""
        step = self.step
        while step.parent and step.parent.kind in ("Hash", "Sort", "Materialize", "Append", "Gather"):
            step = step.parent
        join = step.parent
        if not join:
            return []
        most_rows = max(node.rows for node in (join, *join.children) if node is not step)
        return self._joined_on(join, _JOIN_CONDITIONS) if most_rows <= self.table_rows * SELECTIVE / 2 else []

    @cached_property
    def top_order(self) -> list[Key]:
        """The order in which the first few rows are kept, even if a join comes between."""
        above = [step for step in self.step.ancestors() if step.kind not in _PASSING_ROWS_ON]
        while above and ("Join Type" in above[0].facts or above[0].kind == "Hash"):
            above.pop(0)
        if len(above) < 2 or not above[0].kind.endswith("Sort") or above[1].kind != "Limit":
            return []
        sort, limit = above[:2]
        # A plan does not show its OFFSET, but skipping many rows shows in the cost of the first one.
        is_deep_offset = limit.facts["Startup Cost"] > sort.facts["Total Cost"] * 1.2 + _COST_OF_A_DEEP_OFFSET
        if is_deep_offset or limit.rows > self.family_rows * SELECTIVE:
            return []
        keys = []
        for text in sort.facts["Sort Key"]:
            key = sort_key(text)
            if not key or names_in(text).isdisjoint(self._aliases):
                return []
            keys.append(key)
        return keys

    @property
    def extreme(self) -> list[Key]:
        """The column of a lone min() or max()."""
        above = next((step for step in self.step.ancestors() if step.kind != "Append"), None)
        if not above or above.facts.get("Strategy") != "Plain":
            return []
        columns = set()
        for output in above.facts.get("Output", []):
            call = _MIN_OR_MAX.fullmatch(output)
            if not call:
                return []
            columns.add(call[1])
        return [Key(columns.pop())] if len(columns) == 1 else []

    @cached_property
    def columns_read(self) -> list[str]:
        step = self.step
        texts = [step.facts.get(key, "") for key in _FILTERS]
        # A scan often hands on whole rows, and only the step above it shows what is wanted of them.
        if step.parent and len(step.facts.get("Output", ())) >= len(self.table.columns):
            step = step.parent
            texts += [step.facts.get(key, "") for key in (*_JOIN_CONDITIONS, "Filter")]
        names = names_in(" ".join([*texts, *step.facts.get("Output", ())]))
        return [column.name for column in self.table.columns if column.name in names]

    @property
    def _aliases(self) -> list[str]:
        """The steps above a partition may know it by its parent's alias."""
        alias = self.step.facts["Alias"]
        return [alias, re.sub(r"_\d+$", "", alias)] if self.table.parent else [alias]

    def _joined_on(self, node: PlanNode, kinds: tuple[str, ...]) -> list[Key]:
        conditions = [node.facts[kind] for kind in kinds if kind in node.facts]
        found: list[Predicate] = []
        for condition in conditions:
            for alias in self._aliases:
                found += predicates(condition, alias)
        columns = [each.column for each in found if each.operator == "=" and self.is_plain(each)]
        return [Key(quote.identifier(column)) for column in dict.fromkeys(columns)]


def scans(plan: Plan, tables: Tables) -> list[Scan]:
    found = []
    family_rows: dict[Relation, int] = {}
    for node in plan.root.walk():
        table = table_of(node, tables.snapshot)
        if not table or table not in tables.facts or not node.kind.endswith("Scan"):
            continue
        whole = indexed_as(table)
        if whole not in family_rows:
            family_rows[whole] = tables.rows(whole)
        conditions = [node.facts[key] for key in _FILTERS if key in node.facts]
        filters = [predicate for condition in conditions for predicate in predicates(condition, node.facts["Alias"])]
        found.append(Scan(node, table, tables.facts[table], family_rows[whole], filters))
    return found
