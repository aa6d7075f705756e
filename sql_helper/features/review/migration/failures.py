"""Why PostgreSQL would refuse a change to a live table, and which views it would break."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sql_helper.features.review.migration.changes import Change
from sql_helper.features.review.migration.live import LiveTable
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import commands, quote
from sql_helper.sql.actions import AddColumn, ChangeType, ColumnAction, DropColumn, RenameColumn, SetNotNull
from sql_helper.text.wording import plural


@dataclass
class ScriptSoFar:
    """What the statements up to this one have done."""

    changes_rows: bool
    """Anywhere in the script."""
    created: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)
    touched_columns: set[tuple[str, str]] = field(default_factory=set)
    """By table and name: those that were added, dropped or renamed, of which the catalog knows nothing true."""
    validates: bool = False


def failures(change: Change, live: LiveTable, script: ScriptSoFar) -> Iterator[Finding]:
    table = live.table
    match change.command:
        case commands.CreateIndex(concurrently=True) if table.relkind == "p":
            fix = "build it CONCURRENTLY on each partition; then the same without CONCURRENTLY only attaches them"
            yield would_fail(f"{table} is partitioned", fix)
        case commands.Drop(noun=noun, cascade=cascade) if change.drops_a_relation:
            yield from _broken_views(live, None, f"dropping {table}", cascade, script)
            if noun == "table" and not cascade:
                yield from _still_referenced(live, script.dropped)
        case commands.Truncate(tables, cascade=False):
            yield from _still_referenced(live, script.dropped | {other.name[-1] for other in tables})
    for action in change.actions:
        if isinstance(action, ColumnAction):
            yield from _of_column(action, live, script)
        if isinstance(action, AddColumn | DropColumn | RenameColumn):
            script.touched_columns.add((table.name, action.column))
        if isinstance(action, RenameColumn):
            script.touched_columns.add((table.name, action.new_name))


def would_fail(why: str, fix: str = "") -> Finding:
    return Finding(Severity.CRITICAL, f"it would fail: {why}", fix=fix)


def _still_referenced(live: LiveTable, going_too: set[str]) -> Iterator[Finding]:
    table = live.table
    holders = [str(key.source) for key in table.referenced_by if key.oid and key.source.name not in going_too]
    if holders:
        yield would_fail(f"{table} is referenced by {', '.join(holders)}")


def _of_column(action: ColumnAction, live: LiveTable, script: ScriptSoFar) -> Iterator[Finding]:
    table, column = live.table, quote.identifier(action.column)
    is_as_in_catalog = (table.name, action.column) not in script.touched_columns
    exists = action.column in (live.facts["columns"] or ())
    may_be_missing = isinstance(action, AddColumn) or (isinstance(action, DropColumn) and action.if_exists)
    if is_as_in_catalog and not exists and not may_be_missing:
        yield would_fail(f"{table} has no column {column}")
        return
    match action:
        case AddColumn(if_not_exists=False) if is_as_in_catalog and exists:
            yield would_fail(f"{table} already has column {column}")
        case AddColumn(is_not_null=True, is_filled=False) if table.rows:
            why = f"{column} is NOT NULL with no default, and {table} has ~{table.rows} rows"
            yield would_fail(why, "give it a constant DEFAULT, or add it as nullable")
        case DropColumn():
            yield from _broken_views(live, action.column, f"dropping {table}.{column}", action.cascade, script)
        case ChangeType():
            yield from _broken_views(live, action.column, f"changing the type of {table}.{column}", False, script)
            facts = live.columns.get(action)
            if facts and facts["needs_using"] and not action.has_using:
                yield would_fail(f"{column} has no automatic cast", f"add USING {column}::{action.new_type}")
        case SetNotNull() if action.column in live.facts["with_nulls"] and not script.changes_rows:
            fix = f"UPDATE {table} SET {column} = $1 WHERE {column} IS NULL;"
            yield would_fail(f"by the statistics, {table}.{column} holds NULLs", fix)


def _broken_views(
    live: LiveTable, column: str | None, doing: str, cascade: bool, script: ScriptSoFar
) -> Iterator[Finding]:
    names, drops = [], []
    for name, bare_name, is_materialized in live.views[column]:
        if bare_name not in script.dropped:
            names.append(name)
            drops.append(f"DROP MATERIALIZED VIEW {name};" if is_materialized else f"DROP VIEW {name};")
    if names:
        fate = "silently drops" if cascade else "would fail, as it breaks"
        title = f"{doing} {fate} the {plural(len(names), 'view')} {', '.join(names)}"
        fix = f"{' '.join(drops)} -- first; then create again, rewritten if what it used is gone"
        yield Finding(Severity.CRITICAL, title, fix=fix)
