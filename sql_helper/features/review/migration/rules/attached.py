"""What is attached to a table: triggers, policies, rules and comments."""

from sql_helper.features.review.migration import probes
from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import RELATIONS, Relation
from sql_helper.features.review.migration.rules import drops, expressions, indexes
from sql_helper.features.review.migration.rules.access import require_roles
from sql_helper.features.review.migration.schema import Missing, Refused, column_of, part_of
from sql_helper.sql.commands import CreateOnTable, Signature
from sql_helper.sql.ddl import AlterOnTable, Comment
from sql_helper.sql.expressions import Expression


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
    if existing:
        for old in list(existing.family()):
            drops.forget(schema, old)
    part = table.add_part(command.noun, command.name)
    part.is_inheritable = command.is_for_each_row
    schema.add(part)
    effects.lock(expressions.use_tables(schema, part, command.text, table), Lock.ACCESS_SHARE)
    if function:
        part.depend_on(function)
        part.columns = set(command.text.strings)
        if "when" in command.text.names:
            effects.not_checked("a trigger's WHEN")
    elif command.noun == "policy":
        _check_policy(effects, table, command.text)
    else:
        effects.not_checked("the names and types in a rule")
    if reaches_partitions:
        indexes.copy_to_children(schema, part)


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
        _check_policy(effects, table, command.text)


def _check_policy(effects: Effects, table: Relation, text: Expression) -> None:
    for condition in text.policy_conditions:
        if condition.has_subquery:
            effects.not_checked("the names and types in a policy with a subquery")
        else:
            probes.check_condition(effects, "a policy", condition, table)
    require_roles(effects, text.policy_roles)


def comment(effects: Effects, command: Comment) -> None:
    schema = effects.schema
    if command.noun in RELATIONS:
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
