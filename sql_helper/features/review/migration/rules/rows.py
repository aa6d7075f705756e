"""Statements that read or change rows, as far as they bear on the DDL around them."""

from sql_helper.features.review.migration.effects import Effects, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import INDEXES, Relation
from sql_helper.features.review.migration.schema import column_of
from sql_helper.results.findings import Severity
from sql_helper.sql import commands
from sql_helper.sql.commands import RowChange, Select, SetConstraints, Truncate
from sql_helper.sql.expressions import Expression
from sql_helper.text.wording import first_few


def query(effects: Effects, command: Select | RowChange, text: Expression) -> None:
    schema = effects.schema
    changed = [_change(effects, change, text) for change in commands.row_changes(command)]
    effects.reads((table for table in schema.relations_among(text.tables) if table not in changed), "a query reads it")
    if isinstance(command, Select) and command.creates_table:
        effects.not_modelled("SELECT INTO")
    for name in text.calls:
        overloads = schema.routines[name]
        is_custom_and_volatile = any(one.schema != "pg_catalog" and one.volatility == "volatile" for one in overloads)
        if is_custom_and_volatile or name == "set_config" or (not overloads and isinstance(command, Select)):
            effects.not_modelled(f"{name}()")


def _change(effects: Effects, change: RowChange, text: Expression) -> Relation:
    table = effects.schema.relation(change.target)
    is_insert = isinstance(change, commands.Insert)
    if not change.ctes:
        for name in text.columns_written:
            column_of(table, name)
    members = table.with_partitions() if is_insert else table.family()
    effects.lock([table] if is_insert else members, Lock.ROW_EXCLUSIVE)
    if not is_insert and not _picks_one_row(table, text):
        effects.add_work(Work.ROWS, members, f"{type(change).__name__.upper()} changes it")
    is_update = isinstance(change, commands.Update)
    for member in members:
        # Rows that are added or changed may mend what the statistics saw, or be the first.
        for column in member.columns.values():
            if not is_update or column.name in text.columns_written:
                column.statistics = None
        if member.own_rows == 0 and is_insert:
            member.own_rows = None
        elif isinstance(change, commands.Delete) and not change.where:
            member.own_rows = 0
    keys = table.incoming_keys() if isinstance(change, commands.Delete) else table.parts_of("foreign key")
    if any(key.is_deferred and (not is_update or key.columns & set(text.columns_written)) for key in keys):
        effects.schema.pending_checks.add(table)
    return table


def _picks_one_row(table: Relation, text: Expression) -> bool:
    keys = (index for index in table.parts_of(*INDEXES) if index.is_unique and index.is_plain)
    return any(set(key.keys) <= text.columns_pinned for key in keys)


def set_constraints(effects: Effects, _: SetConstraints) -> None:
    effects.schema.pending_checks.clear()


def truncate(effects: Effects, command: Truncate) -> None:
    named = {effects.schema.relation(name, "table", "foreign table"): only for name, only in command.tables}
    emptied = [member for table, only in named.items() for member in table.family(only=only)]
    seen = set(emptied)
    taken_along = []
    for table in emptied:
        for key in table.incoming_keys():
            if key.table not in seen:
                taken_along.append(key.table)
                more = [member for member in key.table.with_partitions() if member not in seen]
                seen.update(more)
                if command.cascade:
                    emptied += more
    listed = first_few([str(table) for table in taken_along])
    if taken_along and not command.cascade:
        effects.would_fail(f"what it empties is referenced by {listed}")
    elif any(not table.is_new for table in taken_along):
        effects.report(Severity.CRITICAL, f"TRUNCATE … CASCADE silently empties {listed}")
    effects.lock(emptied, Lock.ACCESS_EXCLUSIVE)
    effects.add_work(Work.EMPTY, emptied, "TRUNCATE")
    for table in named:
        if not table.is_new:
            effects.warn(f"every row of {table} is deleted for good")
    for table in emptied:
        table.own_rows = 0
