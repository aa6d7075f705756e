"""Picks the rule for a statement. One that has none is reported as not checked."""

from collections.abc import Callable
from typing import Any

from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.rules import (
    access,
    alter_table,
    attached,
    creations,
    drops,
    indexes,
    maintenance,
    rows,
    types,
)
from sql_helper.features.review.migration.schema import Refused
from sql_helper.sql import commands, ddl
from sql_helper.sql.blocks import read_block
from sql_helper.sql.expressions import Expression
from sql_helper.sql.statement import Statement

# These lock no table and change nothing that the model holds.
_HARMLESS_VERBS = "show", "listen", "unlisten", "notify", "checkpoint"
_NEVER_IN_A_TRANSACTION = ("create", "database"), ("create", "tablespace"), ("alter", "system"), ("discard", "all")


def apply(effects: Effects, command: ddl.Ddl, statement: Statement) -> None:
    """Raises `Refused` where PostgreSQL would stop."""
    if isinstance(command, commands.Select | commands.RowChange):
        rows.query(effects, command, ddl.whole(statement))
    elif type(command) in _RULES:
        _RULES[type(command)](effects, command)
    else:
        effects.not_modelled(statement.verb.upper())


def _alter(effects: Effects, command: commands.AlterTable) -> None:
    rules = {
        "index": indexes.alter_index,
        "sequence": alter_table.alter_sequence,
        "schema": creations.alter_schema,
        "domain": types.alter_domain,
        "type": types.alter_type,
    }
    rule = rules.get(command.noun, alter_table.alter_table)
    rule(effects, command)


def _set(effects: Effects, command: commands.SetVariable) -> None:
    schema = effects.schema
    if command.moves_the_path:
        schema.path = list(command.values) or schema.first_path
    elif command.name == "timezone":
        schema.time_zone = "".join(command.values) or schema.first_time_zone


def _do(effects: Effects, command: commands.Do) -> None:
    """Its statements are followed as if each ran. Conditions and handlers may well keep one from failing."""
    for statement, _ in read_block(command).statements:
        inner = Effects(effects.schema, effects.locks, effects.work, gone=effects.gone)
        try:
            apply(inner, ddl.read_ddl(statement), statement)
        except Refused:
            continue
        if not inner.failures:
            effects.findings += inner.findings
            effects.opened += inner.opened
    effects.is_opaque = True
    effects.not_checked("which statements DO runs, and whether they fail")


def _other(effects: Effects, command: commands.OtherCommand) -> None:
    has_noun = command.verb in ("create", "alter", "discard")
    name = f"{command.verb} {command.noun}".upper() if has_noun else command.verb.upper()
    if (command.verb, command.noun) in _NEVER_IN_A_TRANSACTION:
        effects.runs_alone_as = name
    if (command.verb, command.noun) == ("reset", "all"):
        effects.schema.reset()
    elif command.verb not in _HARMLESS_VERBS:
        effects.not_modelled(name)


def _transaction(effects: Effects, command: ddl.Transaction) -> None:
    if command.verb == "rollback":
        effects.is_opaque = True
        effects.not_checked("what ROLLBACK undoes: later lines are reviewed as if it undid nothing")


def uncommitted_label(effects: Effects, command: ddl.Ddl, text: Expression) -> str | None:
    """The enum's value that the statement uses before it has been committed, if any."""
    only_spells_it = isinstance(command, ddl.AlterEnum | ddl.Comment | ddl.CreateType | commands.CreateRoutine)
    if only_spells_it or not effects.schema.new_labels:
        return None
    for label in text.strings:
        enum = effects.schema.new_labels.get(label)
        if not enum:
            continue
        columns = [column for table in effects.locks for column in table.columns.values() if column.type.type is enum]
        is_implied = isinstance(command, commands.Insert | commands.CreateTable)
        if enum.name in text.names or any(is_implied or column.name in text.names for column in columns):
            return label
    return None


_RULES: dict[type, Callable[[Effects, Any], None]] = {
    commands.AlterTable: _alter,
    commands.CreateIndex: indexes.create_index,
    commands.CreateOnTable: attached.create,
    commands.CreateRoutine: creations.create_routine,
    commands.CreateTable: creations.create_table,
    commands.CreateView: creations.create_view,
    commands.Do: _do,
    commands.Drop: drops.drop_statement,
    commands.Grant: access.grant,
    commands.OtherCommand: _other,
    commands.Rebuild: maintenance.refresh,
    commands.SetConstraints: rows.set_constraints,
    commands.SetVariable: _set,
    commands.Truncate: rows.truncate,
    ddl.AlterEnum: types.alter_enum,
    ddl.AlterOnTable: attached.alter,
    ddl.AlterRoutine: creations.alter_routine,
    ddl.Comment: attached.comment,
    ddl.CreateForeignTable: creations.create_foreign_table,
    ddl.CreateOther: creations.create_other,
    ddl.CreateType: types.create_type,
    ddl.DefaultGrant: access.default_grant,
    ddl.LockTables: maintenance.lock,
    ddl.Maintain: maintenance.maintain,
    ddl.Transaction: _transaction,
}
