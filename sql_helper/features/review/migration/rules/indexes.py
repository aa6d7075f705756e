"""CREATE INDEX and ALTER INDEX, and how a table's indexes and constraints reach its partitions."""

from dataclasses import replace
from typing import NamedTuple

from sql_helper.features.review.migration import foretell, probes
from sql_helper.features.review.migration.effects import Effects, SaferCall, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import (
    COMPOSITE,
    ENUM,
    INDEXES,
    NAME_SUFFIXES,
    RANGE,
    UNKNOWN_TYPE,
    Column,
    Relation,
    TablePart,
)
from sql_helper.features.review.migration.rules import expressions
from sql_helper.features.review.migration.schema import Refused, Schema, column_of
from sql_helper.sql import quote
from sql_helper.sql.actions import OtherAction, RenameTable
from sql_helper.sql.commands import AlterTable, CreateIndex
from sql_helper.sql.definitions import Keys
from sql_helper.sql.expressions import Expression

_GENERIC_TYPES = {ENUM: "anyenum", RANGE: "anyrange", COMPOSITE: "record"}
_FROM_AN_EXTENSION = "If an extension has it, create the extension first."
_OPTIONS_THAT_BLOCK_NOBODY = {"fillfactor", "deduplicate_items"}


class NewIndex(NamedTuple):
    name: str
    keys: Keys
    condition: Expression
    is_unique: bool
    text: str
    included: tuple[str, ...] = ()


def create_index(effects: Effects, command: CreateIndex) -> None:
    schema = effects.schema
    table = schema.relation(command.table.name, "table", "materialized view")
    only = command.table.only
    lock = Lock.SHARE_UPDATE_EXCLUSIVE if command.concurrently else Lock.SHARE
    effects.runs_alone_as = "CREATE INDEX CONCURRENTLY" if command.concurrently else ""
    effects.lock([table] if only else table.with_partitions(), lock)
    name = command.name or schema.free_name(table, [*command.keys.labels, *command.included], "idx")
    existing = schema.relations.get((table.schema, name))
    if command.if_not_exists and existing:
        if isinstance(existing, TablePart) and not existing.is_valid and not table.is_partitioned:
            effects.warn(f"{existing} is there but invalid, and IF NOT EXISTS leaves it so", "Drop it first.")
        return
    require_operator_classes(schema, table, command.keys, command.method)
    wanted = NewIndex(name, command.keys, command.condition, command.is_unique, command.text, command.included)
    index = build(effects, table, wanted, "index", only=only, lock=lock)
    if table.is_partitioned:
        effects.safer = _partition_by_partition(effects, command, index)
    elif not command.concurrently:
        effects.safer = [_concurrently(command, index)]
    if table.is_partitioned and command.concurrently:
        effects.mendable.append(effects.would_fail(f"{table} is partitioned, which rules out CONCURRENTLY"))


def _partition_by_partition(effects: Effects, command: CreateIndex, index: TablePart) -> list[SaferCall]:
    """Builds each partition's index CONCURRENTLY. The statement for the whole table then only attaches them."""
    create = _opening(command)
    leaves = [copy.table for copy in index.family() if copy.table in effects.work]
    builds = [f"{create} CONCURRENTLY ON {leaf.sql_name} {command.text}" for leaf in leaves]
    whole = SaferCall(f"{create} {index} ON {index.table.sql_name} {command.text}")
    return [*(SaferCall(sql, is_concurrent=True) for sql in builds), whole]


def _concurrently(command: CreateIndex, index: TablePart) -> SaferCall:
    words = [_opening(command), "CONCURRENTLY"]
    if command.if_not_exists:
        words.append("IF NOT EXISTS")
    if command.name:
        words.append(str(index))
    words += ["ON", quote.dotted(command.table.name), command.text]
    return SaferCall(" ".join(words), is_concurrent=True)


def _opening(command: CreateIndex) -> str:
    return "CREATE UNIQUE INDEX" if command.is_unique else "CREATE INDEX"


def require_operator_classes(schema: Schema, table: Relation, keys: Keys, method: str) -> None:
    for name in keys.classes:
        if (method, name) not in schema.operator_class_names:
            raise Refused(f"{method} has no operator class {quote.identifier(name)}", _FROM_AN_EXTENSION, is_sure=False)
    for column in keys.with_default_class:
        _require_default_class(schema, column_of(table, column), method)


def _require_default_class(schema: Schema, column: Column, method: str) -> None:
    stored = column.type.stored
    classes = schema.operator_classes.get(method, set())
    generic = "anyarray" if stored.is_array else _GENERIC_TYPES.get(stored.type.category)
    is_served = any(one.name == generic for one in classes)
    if not stored.is_array:
        is_served |= any(one is stored.type or schema.casts.get((stored.type, one)) == "binary" for one in classes)
    if not is_served and stored != UNKNOWN_TYPE:
        raise Refused(f"{method} has no default operator class for {column.type}, the type of {column}", is_sure=False)


def build(
    effects: Effects, table: Relation, wanted: NewIndex, kind: str, *, only: bool, lock: Lock = Lock.SHARE
) -> TablePart:
    schema = effects.schema
    schema.require_free((table.schema, wanted.name))
    columns = {column_of(table, name).name for name in (*wanted.keys.columns, *wanted.included) if name}
    for expression in (*wanted.keys.expressions, wanted.condition):
        columns |= expressions.columns_in(table, expression)
        expressions.require_immutable(effects, table, expression, "an index")
    for expression in wanted.keys.expressions:
        probes.check(effects, "an index", expression, table)
    probes.check_condition(effects, "an index's WHERE", wanted.condition, table)
    members = [table] if only else table.with_partitions()
    key_columns = set(wanted.keys.columns) - {""}
    for member in members:
        if wanted.is_unique and not key_columns.issuperset(member.partition_key or ()):
            raise Refused(f"a unique index on {member} must have every column of its partition key")

    index = table.add_part(kind, wanted.name)
    index.keys, index.columns, index.is_unique = list(wanted.keys.columns), columns, wanted.is_unique
    index.is_plain = not wanted.keys.expressions and not wanted.condition
    schema.add(index)
    for expression in (*wanted.keys.expressions, wanted.condition):
        expressions.use_functions(schema, index, expression)
    effects.lock(members, lock)
    built = [index]
    if table.is_partitioned and not only:
        built += copy_to_children(schema, index)
    effects.add_work(Work.INDEX, (copy.table for copy in built), f"{index} is built", is_spared=True)
    if index.is_unique and not _is_implied(index):
        if index.is_plain and "nulls not distinct" not in wanted.text.lower():
            foretell.repeats(effects, table, index.keys)
        else:
            foretell.needs_every_row(effects, members, f"whether the values of {index} repeat in {table}")
    return index


def _is_implied(index: TablePart) -> bool:
    """Whether another unique index already keeps its columns unique."""
    others = (other for other in index.table.parts_of(*INDEXES) if other is not index)
    return any(one.is_unique and one.is_plain and one.is_valid and set(one.keys) <= set(index.keys) for one in others)


def equal_part(part: TablePart, table: Relation) -> TablePart | None:
    """One that the table has of its own, and that PostgreSQL would adopt in place of making a copy."""
    for own in table.parts:
        is_same_kind = own.kind == part.kind or (part.kind == "index" and own.kind in INDEXES)
        if own.parent or not is_same_kind:
            continue
        if part.kind in INDEXES or part.target:
            shape = own.keys, own.columns, own.is_unique, own.is_plain, own.target
            if own.is_valid and shape == (part.keys, part.columns, part.is_unique, part.is_plain, part.target):
                return own
        elif own.name == part.name:
            return own
    return None


def copy_down(schema: Schema, part: TablePart, child: Relation) -> list[TablePart]:
    """Gives the child and its own children the part, and returns the copies that had to be made."""
    own = equal_part(part, child)
    copy = own or copy_to(schema, part, child)
    copy.parent = part
    part.copies.append(copy)
    if own:
        return []
    return [copy, *copy_to_children(schema, copy)]


def copy_to_children(schema: Schema, part: TablePart) -> list[TablePart]:
    """Gives the part to all that inherits from its table, and returns the copies that had to be made."""
    made = []
    for child in part.table.children:
        made += copy_down(schema, part, child)
    return made


def copy_to(schema: Schema, part: TablePart, table: Relation) -> TablePart:
    name = part.name
    if part.kind in INDEXES:
        labels = [] if part.kind == "primary key" else [key or "expr" for key in part.keys]
        name = schema.free_name(table, labels, NAME_SUFFIXES[part.kind])
    copy = replace(part, name=name, schema=table.schema, table=table, parent=None, copies=[], dependents={}, needs=[])
    copy.keys, copy.columns, copy.not_null = list(part.keys), set(part.columns), set(part.not_null)
    copy.is_new = True
    table.parts.append(copy)
    schema.add(copy)
    return copy


def alter_index(effects: Effects, command: AlterTable) -> None:
    schema = effects.schema
    if command.if_exists and not schema.find(command.name):
        return
    index = schema.index(command.name)
    match command.actions:
        case [RenameTable(new_name)]:
            schema.require_free((index.schema, new_name))
            schema.move(index, index.schema, new_name)
        case [OtherAction(["attach", *_], name)]:
            copy = schema.index(name)
            effects.lock([index.table, copy.table], Lock.ACCESS_SHARE)
            copy.parent = index
            index.copies.append(copy)
            _lock_index(effects, copy)
        case [OtherAction(["set" | "reset", "(", *_], options=options)]:
            if not _OPTIONS_THAT_BLOCK_NOBODY.issuperset(options):
                _lock_index(effects, index)
        case [OtherAction(["set", "tablespace", *_])]:
            if not index.is_new:
                effects.warn(
                    f"{index} is copied under an {Lock.ACCESS_EXCLUSIVE}, which queries on {index.table} wait for"
                )
        case [OtherAction(["owner", *_])]:
            _lock_index(effects, index)
        case _:
            effects.not_modelled("this form of ALTER INDEX")


def _lock_index(effects: Effects, index: TablePart) -> None:
    if not index.is_new:
        effects.note(f"{index} gets an {Lock.ACCESS_EXCLUSIVE}, which queries on {index.table} wait for")
