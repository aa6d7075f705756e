"""The statements that a set of indexes is to serve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sql_helper.catalog.model import Relation
from sql_helper.sql import mentions
from sql_helper.sql.indexes import Definition
from sql_helper.sql.reads import Read
from sql_helper.sql.uses import Use
from sql_helper.tuning import candidates
from sql_helper.tuning.candidates import Bundle
from sql_helper.tuning.index import Index
from sql_helper.tuning.plan import Plan
from sql_helper.tuning.scans import TINY_ROWS, Scan, scans
from sql_helper.tuning.tables import Tables, indexed_as, stored_in, table_of


@dataclass(frozen=True)
class WhatIf:
    """An index that an earlier statement of a script would build."""

    label: str
    name: str | None
    table: Relation
    definition: Definition
    uses: frozenset[Use]


@dataclass(frozen=True, eq=False)
class Planned:
    label: str
    read: Read
    """What the guard must pass before it is planned again."""
    plan: Plan
    tables: Tables
    calls: int = 1
    rows: int = 0
    """How many rows all its calls gave or changed, if it was recorded."""
    assumed: Sequence[WhatIf] = ()
    """The indexes that its plan takes to exist."""

    @cached_property
    def scans(self) -> list[Scan]:
        return scans(self.plan, self.tables)

    @cached_property
    def obvious(self) -> list[Bundle]:
        found = (candidates.obvious(scan) or candidates.after_rewriting(scan) for scan in self._large_scans)
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def worth_trying(self) -> list[Bundle]:
        found = (bundle for scan in self._large_scans for bundle in candidates.worth_trying(scan))
        return list(dict.fromkeys(filter(None, found)))

    def parts_read(self, table: Relation) -> list[Relation]:
        parts = set(stored_in(table))
        return list(dict.fromkeys(scan.table for scan in self.scans if scan.table in parts))

    def could_use(self, index: Index) -> bool:
        return (index.table, index.definition.keys[0].identity) in self._first_keys

    def writes_to(self, index: Index) -> bool:
        """Whether the index would have to take new entries for it."""
        if index.table not in self._tables_written:
            return False
        return self._tables_written[index.table] != "Update" or not self._assigned.isdisjoint(index.definition.columns)

    @cached_property
    def _large_scans(self) -> list[Scan]:
        """Of the partitions under one step, the largest stands for all."""
        alike: dict[object, Scan] = {}
        for scan in sorted(self.scans, key=lambda scan: (not scan.is_large, -scan.table_rows)):
            if scan.family_rows < TINY_ROWS or scan.table.internal:
                continue
            above = scan.step.parent
            is_appended = above and above.kind.endswith("Append") and scan.table.parent
            step = above if is_appended else scan.step
            alike.setdefault((indexed_as(scan.table), step), scan)
        return list(alike.values())

    @cached_property
    def _first_keys(self) -> set[tuple[Relation, tuple[str, str]]]:
        return {(index.table, index.definition.keys[0].identity) for bundle in self.worth_trying for index in bundle}

    @cached_property
    def _tables_written(self) -> dict[Relation, str]:
        written = {}
        for node in self.plan.root.walk():
            table = table_of(node, self.tables.snapshot)
            if table and node.kind == "ModifyTable" and node.facts["Operation"] != "Delete":
                written[indexed_as(table)] = node.facts["Operation"]
        return written

    @cached_property
    def _assigned(self) -> set[str]:
        return mentions.assigned_columns(self.read.statement)
