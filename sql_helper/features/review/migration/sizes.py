"""How large the tables are before the script, and so how long its work takes."""

from sql_helper.features.review.migration.effects import Effects, Reason, Work
from sql_helper.features.review.migration.model import Relation
from sql_helper.features.review.migration.schema import Schema
from sql_helper.results.findings import Severity
from sql_helper.text.wording import plural, size
from sql_helper.tuning.scans import TINY_ROWS

_FROM_HEAVIEST = list(Work)


class Sizes:
    def __init__(self, schema: Schema) -> None:
        tables = [table for table in schema.relations.values() if isinstance(table, Relation)]
        self._rows = {table: table.rows for table in tables}
        self._bytes = {table: sum(member.own_bytes for member in table.family()) for table in tables}

    def of(self, table: Relation) -> str:
        if table.kind in ("view", "foreign table"):
            return f"a {table.kind}"
        rows = self._rows.get(table)
        if rows is None:
            return "an unknown size, as it was never analysed"
        return f"~{rows} {plural(rows, 'row')}, {size(self._bytes[table])}"

    def severity(self, table: Relation) -> Severity:
        """How serious it is to hold a lock while the whole table is read or written."""
        rows = self._rows.get(table)
        return Severity.NOTE if rows is not None and rows < TINY_ROWS else Severity.WARNING

    def long_work(self, effects: Effects) -> dict[Relation, tuple[Work, Reason]]:
        """The heaviest work on each table that has rows.

        Work on partitions counts as their parent's, if the parent is locked and every partition is worked on.
        """
        found: dict[Relation, tuple[Work, Reason]] = {}
        is_locked_whole: dict[Relation, bool] = {}
        for table, reasons in effects.work.items():
            work = min(reasons, key=_FROM_HEAVIEST.index)
            if work is Work.EMPTY or (not table.is_live and table.own_rows == 0):
                continue
            for parent in table.partitioned_ancestors():
                if parent not in is_locked_whole:
                    leaves = (member for member in parent.family() if member.has_storage)
                    is_locked_whole[parent] = parent in effects.locks and all(leaf in effects.work for leaf in leaves)
                if is_locked_whole[parent]:
                    table = parent
            if table.is_live:
                found.setdefault(table, (work, reasons[work]))
        return found
