"""CREATE TABLE, VIEW, FUNCTION, SCHEMA, SEQUENCE and the like."""

from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import INDEXES, Relation, Routine
from sql_helper.features.review.migration.rules import columns, constraints, expressions, indexes, partitions
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Key, Missing, Refused, column_of
from sql_helper.sql import quote
from sql_helper.sql.actions import OtherAction, RenameTable
from sql_helper.sql.commands import AlterTable, CreateRoutine, CreateTable, CreateView, QualifiedName, TableDefinition
from sql_helper.sql.ddl import AlterRoutine, CreateForeignTable, CreateOther
from sql_helper.sql.quote import bare_name


def new_relation(effects: Effects, kind: str, place: Key) -> Relation:
    schema = effects.schema
    schema.require_free(place, as_type=True)
    schema_name, name = place
    made = Relation(kind, name, schema_name, label=schema.label_for(schema_name, name))
    made.open_to = schema.default_grants[""] | schema.default_grants[made.schema]
    schema.add(made)
    effects.lock([made], Lock.ACCESS_EXCLUSIVE)
    return made


def create_table(effects: Effects, command: CreateTable, kind: str = "table") -> None:
    schema = effects.schema
    place = schema.place_for(command.name, is_temporary=command.is_temporary)
    if command.if_not_exists and place in schema.relations:
        return
    sources = schema.relations_among(command.source.tables)
    table = new_relation(effects, kind, place)
    table.is_unlogged = command.is_unlogged
    if not command.is_temporary:
        effects.opened.append(table)
    # If its definition is refused half way, later lines should not be blamed for the columns that it lacks.
    table.has_unknown_columns = True
    if command.source:
        table.own_rows = None
        effects.reads(sources, "CREATE TABLE AS reads it")
    else:
        define_table(effects, table, command.definition)


def create_foreign_table(effects: Effects, command: CreateForeignTable) -> None:
    create_table(effects, command.table, "foreign table")
    effects.not_checked("a foreign table's server and options")


def define_table(effects: Effects, table: Relation, definition: TableDefinition) -> None:
    schema = effects.schema
    parents = [schema.relation(name, "table", "foreign table") for name in definition.parents]
    likes = {like: schema.relation(like.table) for like in definition.likes}
    types = [schema.relation(definition.of_type, "composite type")] if definition.of_type else []
    for source in (*parents, *likes.values(), *types):
        _copy_columns(source, table, is_inherited=source in parents)
    names = [column.name for column in definition.columns]
    if len(set(names)) < len(names):
        raise Refused(f"{table} has two columns of one name")
    for column in definition.columns:
        if (definition.bound or types) and column.name not in table.columns:
            raise Missing("column", (column.name,), table)
        columns.define(effects, table, column).is_local = not definition.bound
    table.has_unknown_columns = any(source.has_unknown_columns for source in (*parents, *likes.values()))
    for row in types:
        table.is_typed = True
        table.depend_on(row)
    if definition.partition_key:
        for name in filter(None, definition.partition_key.columns):
            column_of(table, name)
        table.partition_key = list(definition.partition_key.columns)
    for parent in parents:
        _inherit(effects, table, parent, definition)
    for like, source in likes.items():
        effects.lock([source], Lock.ACCESS_SHARE)
        for part in source.parts:
            if (part.kind in INDEXES and like.copies_indexes) or (part.kind == "check" and like.copies_checks):
                indexes.copy_to(schema, part, table)
    _constrain(effects, table, definition)


def _copy_columns(source: Relation, table: Relation, *, is_inherited: bool) -> None:
    for name, original in source.columns.items():
        column = table.columns.get(name) or table.add_column(name, original.type)
        column.is_not_null |= original.is_not_null
        column.collation, column.is_local = original.collation, not is_inherited


def _inherit(effects: Effects, table: Relation, parent: Relation, definition: TableDefinition) -> None:
    if definition.bound:
        effects.lock([parent], Lock.ACCESS_EXCLUSIVE)
        partitions.add_partition(effects, parent, table, definition.bound)
        return
    if parent.is_partitioned or parent.bound:
        raise Refused("partitioned tables and partitions take no part in inheritance")
    effects.lock([parent], Lock.SHARE_UPDATE_EXCLUSIVE)
    partitions.link(parent, table)
    for check in parent.parts_of("check"):
        if check.is_inheritable:
            indexes.copy_down(effects.schema, check, table)


def _constrain(effects: Effects, table: Relation, definition: TableDefinition) -> None:
    listed = list(definition.constraints)
    for column in definition.columns:
        columns.fill(effects, table.columns[column.name], column)
        listed += column.constraints
    # A foreign key may refer to a key of this same table.
    for constraint in sorted(listed, key=lambda constraint: constraint.kind == "foreign"):
        constraints.define(Alteration(effects, table), constraint)


def create_view(effects: Effects, command: CreateView) -> None:
    schema = effects.schema
    place = schema.place_for(command.name, is_temporary=command.is_temporary)
    if command.if_not_exists and place in schema.relations:
        return
    if command.or_replace and place in schema.relations:
        view = schema.relation(place, "view")
        effects.lock([view], Lock.ACCESS_EXCLUSIVE)
        effects.not_checked(f"whether {view} keeps its columns, as OR REPLACE demands")
        view.forget_needs()
    else:
        view = new_relation(effects, "materialized view" if command.is_materialized else "view", place)
    view.has_unknown_columns = True
    sources = expressions.use_tables(schema, view, command.source)
    effects.lock(sources, Lock.ACCESS_SHARE)
    effects.not_checked("the names and types in a view's query")
    if command.is_materialized:
        view.is_populated = not command.with_no_data
    if command.is_materialized and view.is_populated:
        view.own_rows = None
        effects.reads(sources, f"{view} is filled from it")


def create_routine(effects: Effects, command: CreateRoutine) -> None:
    schema = effects.schema
    place = schema.place_for(command.signature.name)
    routine = schema.find_routine(command.signature._replace(name=place))
    if routine and not command.or_replace:
        raise Refused(f"{routine.title} already exists with these arguments")
    if routine:
        schema.note_change(routine)
        effects.not_checked(f"whether {routine} keeps its result type and its arguments' names, as OR REPLACE demands")
    else:
        routine = Routine("function", place[1], place[0], arguments=schema.argument_types(command.signature))
        schema.add(routine)
    routine.volatility, routine.body = command.volatility, command.body or ""
    routine.language = command.languages[-1] if command.languages else "sql"
    routine.forget_needs()
    for argument_type, _ in routine.arguments:
        routine.depend_on(argument_type)
    if command.body is None:
        effects.lock(expressions.use_tables(schema, routine, command.text), Lock.ACCESS_SHARE)
        effects.not_checked("the names in a function's body")
    else:
        effects.not_checked("a function's body, which nothing parsed")


def alter_routine(effects: Effects, command: AlterRoutine) -> None:
    schema = effects.schema
    routine = schema.find_routine(command.signature)
    if not routine:
        raise Missing("function", command.signature.name)
    match command.action:
        case RenameTable(new_name):
            schema.move(routine, routine.schema, new_name)
        case OtherAction(["set", "schema", *_], name):
            schema.move(routine, name[-1], routine.name)
        case OtherAction(words):
            stated = (word for word in ("immutable", "stable", "volatile") if word in words)
            routine.volatility = next(stated, routine.volatility)


def create_other(effects: Effects, command: CreateOther) -> None:
    rules = {
        "role": _create_role,
        "schema": _create_schema,
        "sequence": _create_sequence,
        "extension": _create_extension,
        "statistics": _create_statistics,
    }
    rules[command.noun](effects, command)


def _create_role(effects: Effects, command: CreateOther) -> None:
    if command.name[-1] in effects.schema.roles:
        raise Refused(f"role {quote.dotted(command.name)} already exists")
    effects.schema.roles.add(command.name[-1])


def _create_schema(effects: Effects, command: CreateOther) -> None:
    name = command.name[-1]
    if name in effects.schema.schemas and not command.if_not_exists:
        raise Refused(f"schema {quote.identifier(name)} already exists")
    effects.schema.schemas.add(name)
    if "create" in command.rest.names:
        effects.not_modelled("a statement inside CREATE SCHEMA")


def alter_schema(effects: Effects, command: AlterTable) -> None:
    schema, name = effects.schema, command.name[-1]
    schema.require_schema(name)
    match command.actions:
        case [RenameTable(new_name)]:
            if new_name in schema.schemas:
                raise Refused(f"schema {quote.identifier(new_name)} already exists")
            for member in schema.members(name):
                schema.move(member, new_name, member.name)
            schema.schemas.remove(name)
            schema.schemas.add(new_name)
            effects.warn(f"clients and functions that name the schema {quote.identifier(name)} break")


def _create_sequence(effects: Effects, command: CreateOther) -> None:
    place = effects.schema.place_for(command.name)
    if not command.if_not_exists or place not in effects.schema.relations:
        own_sequence(effects, new_relation(effects, "sequence", place), command.owner)


def own_sequence(effects: Effects, sequence: Relation, column: QualifiedName) -> None:
    if len(column) > 1:  # OWNED BY NONE has one word
        sequence.owner = effects.schema.relation(column[:-1])
        sequence.owner.sequences[sequence] = column_of(sequence.owner, column[-1]).name
        effects.lock([sequence.owner], Lock.ACCESS_SHARE)


def _create_extension(effects: Effects, command: CreateOther) -> None:
    name, extensions = command.name[-1], effects.schema.extensions
    if name not in extensions:
        raise Refused(f"the extension {quote.identifier(name)} is not available on this server")
    if extensions[name] and not command.if_not_exists:
        raise Refused(f"the extension {quote.identifier(name)} already exists")
    if not extensions[name]:
        effects.not_modelled(f"the extension {quote.identifier(name)}")
    extensions[name] = True


def _create_statistics(effects: Effects, command: CreateOther) -> None:
    table = effects.schema.relation(command.rest.tables[-1])
    effects.lock([table], Lock.SHARE_UPDATE_EXCLUSIVE)
    statistics = table.add_part("statistics", bare_name(command.name))
    statistics.columns = command.rest.names & table.columns.keys()
    effects.schema.add(statistics)
