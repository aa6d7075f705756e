"""The form of a statement that does the same without blocking its table for long."""

import re

from sql_helper.catalog.model import Relation
from sql_helper.features.review.migration.changes import Change
from sql_helper.sql import quote
from sql_helper.sql.actions import AddConstraint, SetNotNull
from sql_helper.sql.commands import CreateIndex
from sql_helper.text.wording import one_line


def non_blocking_form(rule: str, change: Change, table: Relation) -> str | None:
    """`rule` is the one of Squawk's that the statement breaks."""
    if rule.startswith(("require-concurrent-index", "require-concurrent-reindex")):
        return _concurrently(change, table)
    for action in change.actions:
        if isinstance(action, SetNotNull) and rule == "adding-not-nullable-field":
            return _not_null(action, table)
        if isinstance(action, AddConstraint) and ("constraint" in rule or "primary-key" in rule):
            return _constraint(action, table)
    return None


def _concurrently(change: Change, table: Relation) -> str:
    if table.relkind == "p" and isinstance(change.command, CreateIndex):
        return f"run it with CONCURRENTLY on each partition of {table} first; the statement then only attaches them"
    sql = re.sub(r"(?i)\b(index|table)\s+", r"\1 CONCURRENTLY ", one_line(change.statement.text, 1000), count=1)
    return f"{sql}; -- outside a transaction"


def _not_null(action: SetNotNull, table: Relation) -> str:
    column = quote.identifier(action.column)
    name = quote.identifier(f"{action.column[:50]}_not_null")
    check = _added_then_validated(table, name, f"CHECK ({column} IS NOT NULL)")
    return f"{check}\nALTER TABLE {table} ALTER {column} SET NOT NULL;"


def _constraint(action: AddConstraint, table: Relation) -> str | None:
    name = quote.identifier(action.name or f"{table.name[:50]}_{action.kind}")
    if action.kind in ("check", "foreign"):
        return _added_then_validated(table, name, action.definition)
    if action.kind not in ("unique", "primary") or not action.columns:
        return None
    kind = "UNIQUE" if action.kind == "unique" else "PRIMARY KEY"
    return (
        f"CREATE UNIQUE INDEX CONCURRENTLY {name} ON {table} ({action.columns});\n"
        f"ALTER TABLE {table} ADD CONSTRAINT {name} {kind} USING INDEX {name};"
    )


def _added_then_validated(table: Relation, name: str, definition: str) -> str:
    return (
        f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition} NOT VALID;\n"
        f"ALTER TABLE {table} VALIDATE CONSTRAINT {name}; -- in a transaction of its own"
    )
