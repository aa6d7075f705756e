"""The gentler form of a statement that blocks a table."""

import re

from sql_helper.catalog.model import Relation
from sql_helper.features.review.migration.changes import Action, Change
from sql_helper.results.listing import one_line
from sql_helper.sql import quote
from sql_helper.sql.tokens import after_group, at, find


def gentler(rule: str, change: Change, table: Relation) -> str | None:
    if rule.startswith(("require-concurrent-index", "require-concurrent-reindex")):
        sql = re.sub(r"(?i)\b(index|table)\s+", r"\1 CONCURRENTLY ", one_line(change.statement.text, 1000), count=1)
        if table.relkind == "p" and change.kind == "create index":
            return f"run it with CONCURRENTLY on each partition of {table} first; the statement then only attaches them"
        return f"{sql}; -- outside a transaction"
    for action in change.actions:
        if rule == "adding-not-nullable-field" and action.has("set", "not", "null"):
            column, name = quote.identifier(action.column), quote.identifier(f"{action.column[:50]}_not_null")
            steps = _validated(table, name, f"CHECK ({column} IS NOT NULL)")
            return f"{steps}\nALTER TABLE {table} ALTER {column} SET NOT NULL;"
        if action.kind == "add constraint" and ("constraint" in rule or "primary-key" in rule):
            return _constraint(change, action, table)
    return None


def _constraint(change: Change, action: Action, table: Relation) -> str | None:
    named = action.rest[0].key == "constraint"
    body = action.rest[2 * named :]
    name = quote.identifier(action.rest[1].value if named else f"{table.name[:50]}_{body[0].key}")
    sql = change.statement.source.bound
    if body[0].key in ("check", "foreign"):
        return _validated(table, name, sql[body[0].start : body[-1].end])
    opening = find(body, 0, "(")
    if body[0].key not in ("unique", "primary") or not at(body, opening).key:
        return None
    columns = sql[body[opening].start : body[after_group(body, opening) - 1].end]
    kind = "UNIQUE" if body[0].key == "unique" else "PRIMARY KEY"
    return (
        f"CREATE UNIQUE INDEX CONCURRENTLY {name} ON {table} {columns};\n"
        f"ALTER TABLE {table} ADD CONSTRAINT {name} {kind} USING INDEX {name};"
    )


def _validated(table: Relation, name: str, definition: str) -> str:
    return (
        f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition} NOT VALID;\n"
        f"ALTER TABLE {table} VALIDATE CONSTRAINT {name}; -- in a transaction of its own"
    )
