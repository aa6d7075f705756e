"""Writes the statements that reverse a record. The values go as parameters, in PostgreSQL's own text for whole rows."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.db import records
from sql_helper.features.writes.changes.images import Change
from sql_helper.features.writes.changes.record import RecordedStatement
from sql_helper.features.writes.target import Target
from sql_helper.sql import quote
from sql_helper.sql.binding import OwnValue


class Step(NamedTuple):
    """One statement of a write, with the rows whose values it changed."""

    statement: RecordedStatement
    changes: Sequence[Change]


def row_by_row(steps: Sequence[Step]) -> list[Step]:
    """With a step for each row of an UPDATE, which fixes their order. In one statement, the planner chooses it."""
    parts = []
    for step in steps:
        if step.statement.assigned:
            parts += [Step(step.statement, [change]) for change in step.changes]
        else:
            parts.append(step)
    return parts


class Reversal:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.params: list[OwnValue] = []
        self.rows = sum(len(step.changes) for step in steps)
        # The write may have relied on that, as when two rows refer to each other.
        statements = ["SET CONSTRAINTS ALL DEFERRED"] if len(steps) > 1 else []
        for step in reversed(steps):
            statements += self._reverse(step)
        self.sql = ";\n".join(statements)

    def _reverse(self, step: Step) -> list[str]:
        target = step.statement.target
        # Backwards, so that values which moved along a unique index can move back.
        changes = step.changes[::-1]
        inserted = [change.new for change in changes if not change.old]
        deleted = [change.old for change in reversed(changes) if not change.new]
        updated = [change for change in changes if change.old and change.new]
        statements = []
        if inserted:
            statements.append(self._delete(target, inserted))
        if updated:
            statements.append(self._update(step.statement, updated))
        if deleted:
            statements.append(self._insert(target, deleted))
        return statements

    def _delete(self, target: Target, rows: Sequence[str | None]) -> str:
        return (
            f"DELETE FROM {target.own_rows} AS t USING {self._table(target, rows)} WHERE {target.same_key('t', 'kept')}"
        )

    def _update(self, statement: RecordedStatement, changes: Sequence[Change]) -> str:
        """Other columns are left alone, as the role or a trigger may forbid setting them."""
        target = statement.target
        changed = statement.assigned.union(*(change.changed_columns(target) for change in changes))
        columns = [column for column in target.columns if column.name in changed and column.can_be_set]
        assignments = ", ".join(f"{quote.identifier(column.name)} = {column.of('kept')}" for column in columns)
        kept = self._table(target, [change.old for change in changes])
        return f"UPDATE {target.own_rows} AS t SET {assignments} FROM {kept} WHERE {target.same_key('t', 'kept')}"

    def _insert(self, target: Target, rows: Sequence[str | None]) -> str:
        columns = [column for column in target.columns if not column.is_generated]
        names = quote.identifiers(column.name for column in columns)
        values = ", ".join(column.of("kept") for column in columns)
        return f"INSERT INTO {target.name} ({names}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {self._table(target, rows)}"

    def _table(self, target: Target, rows: Sequence[str | None]) -> str:
        self.params.append(OwnValue(records.as_text(rows)))
        return f"pg_catalog.unnest(${len(self.params)}::{target.name}[]) AS kept"
