"""What is attached to a table: triggers, policies, rules and comments."""

from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.rules import drops, expressions, indexes
from sql_helper.features.review.migration.schema import Missing, Refused, column_of, part_of
from sql_helper.sql.commands import CreateOnTable, Signature
from sql_helper.sql.ddl import AlterOnTable, Comment

_RELATIONS = "table", "view", "materialized view", "foreign table", "sequence"


def create(effects: Effects, command: CreateOnTable) -> None:
    schema = effects.schema
    table = schema.relation(command.table)
    is_trigger = command.noun == "trigger"
    reaches_partitions = is_trigger and command.is_for_each_row and table.is_partitioned
    lock = Lock.SHARE_ROW_EXCLUSIVE if is_trigger else Lock.ACCESS_EXCLUSIVE
    effects.lock(table.family(only=not reaches_partitions), lock)
    existing = table.part(command.name, command.noun)
    if existing and not command.or_replace:
        raise Refused(f"{existing.title} already exists")
    function = schema.find_routine(Signature(command.function, ()))
    if is_trigger and not function:
        raise Missing("function", command.function)
    for name in command.columns:
        column_of(table, name)
    for old in list(existing.family()) if existing else ():
        drops.forget(schema, old)
    part = table.add_part(command.noun, command.name)
    part.is_inheritable = command.is_for_each_row
    schema.add(part)
    effects.lock(expressions.use_tables(schema, part, command.text, table), Lock.ACCESS_SHARE)
    if function:
        part.depend_on(function)
        part.columns = set(command.text.strings)
    else:
        effects.not_checked(f"the names in a {command.noun}")
    for child in table.children if reaches_partitions else ():
        indexes.copy_down(schema, part, child)


def alter(effects: Effects, command: AlterOnTable) -> None:
    schema = effects.schema
    table = schema.relation(command.table)
    part = part_of(table, command.noun, command.name)
    effects.lock([table], Lock.ACCESS_EXCLUSIVE)
    if command.new_name:
        if table.part(command.new_name, command.noun):
            raise Refused(f"{table} already has a {command.noun} of that name")
        if command.noun == "trigger" and schema.version >= 15:
            effects.lock(table.with_partitions(), Lock.ACCESS_EXCLUSIVE)
        part.name = command.new_name
    elif command.noun == "policy" and {"using", "check"} & command.text.names:
        part.forget_needs()
        effects.lock(expressions.use_tables(schema, part, command.text, table), Lock.ACCESS_SHARE)
        effects.not_checked("the names in a policy")


def comment(effects: Effects, command: Comment) -> None:
    schema = effects.schema
    if command.noun in _RELATIONS:
        effects.lock([schema.relation(command.name, command.noun)], Lock.SHARE_UPDATE_EXCLUSIVE)
    elif command.noun == "column":
        table = schema.relation(command.name[:-1])
        column_of(table, command.name[-1])
        effects.lock([table], Lock.SHARE_UPDATE_EXCLUSIVE)
    elif command.noun == "index":
        schema.index(command.name)
    elif command.table:
        table = schema.relation(command.table)
        part_of(table, command.noun, command.name[-1])
        effects.lock([table], Lock.ACCESS_SHARE)
