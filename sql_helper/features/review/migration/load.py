"""Builds the model of whatever a script could touch, in two round trips."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sql_helper.caching import cached
from sql_helper.catalog.files import sql_parts
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.features.review.migration.model import (
    UNKNOWN_TYPE,
    Column,
    ColumnType,
    DataType,
    EventTrigger,
    Object,
    Relation,
    Routine,
    TablePart,
    ValueStatistics,
)
from sql_helper.features.review.migration.schema import Schema
from sql_helper.sql import mentions, quote
from sql_helper.sql.definitions import TypeName, parse_bound, parse_type

_RELATION_KINDS = {"v": "view", "m": "materialized view", "f": "foreign table", "S": "sequence", "c": "composite type"}
_PART_KINDS = {
    "p": "primary key",
    "u": "unique constraint",
    "x": "exclusion constraint",
    "c": "check",
    "f": "foreign key",
    "n": "not-null constraint",
}
_GENERATED = {"i": "identity", "s": "stored", "v": "virtual"}
_NORMAL_DEPENDENCY = "n"
_NODE_EDGE = re.compile(r"\{\w+(?: :boolop \w+)?|\}")
_NOT_NULL_NODE = re.compile(r"\{NULLTEST :arg \{VAR :varno 1 :varattno (\d+) [^{}]*\} :nulltesttype 1 ")


class Needed(NamedTuple):
    """What to read from the catalog."""

    names: set[str]
    """Every word of the script that may name something."""
    whole_schemas: set[str]
    bodies: bool
    """The functions' source."""
    values: bool
    """The sample values in the statistics."""
    extensions: bool


class CatalogRows(NamedTuple):
    """The rows of each part of catalog.sql."""

    settings: list[Record]
    privileges: list[Record]
    event_triggers: list[Record]
    extensions: list[Record]
    default_grants: list[Record]
    casts: list[Record]
    operator_classes: list[Record]
    types: list[Record]
    routines: list[Record]
    relations: list[Record]
    statistics: list[Record]
    parts: list[Record]
    dependencies: list[Record]


async def read_catalog(session: Session, needed: Needed) -> CatalogRows:
    [(relations, types, routines)] = await session.fetch(_query("reach", needed.names, needed.whole_schemas))
    values: dict[str, list[object]] = {
        "settings": [needed.names],
        "extensions": [needed.extensions],
        "routines": [routines, needed.bodies],
        "relations": [relations],
        "statistics": [relations, needed.names, needed.values],
        "parts": [relations],
        "dependencies": [relations, types, routines],
    }
    answers = await session.send(*(_query(part, *values.get(part, ())) for part in CatalogRows._fields), last=True)
    return CatalogRows(*(answer.records for answer in answers))


def _query(part: str, *values: object) -> Query:
    return own(sql_parts(__package__, "catalog")[part], *values)


def build_schema(catalog: CatalogRows, version: int) -> Schema:
    [(role, path, time_zone, schemas, tablespaces, roles)] = catalog.settings
    schema = Schema(version, role, mentions.listed_names(path), time_zone, set(schemas))
    schema.tablespaces, schema.roles = set(tablespaces), set(roles)
    [(is_superuser, schema.may_create_schemas, owned, unusable, closed)] = catalog.privileges
    schema.checks_privileges = not is_superuser
    schema.owned_schemas, schema.unusable_schemas, schema.closed_schemas = set(owned), set(unusable), set(closed)
    schema.event_triggers = [EventTrigger(*row) for row in catalog.event_triggers]
    schema.extensions = {row["name"]: row["is_installed"] for row in catalog.extensions}
    for schema_name, grantee in catalog.default_grants:
        schema.default_grants[schema_name].add(grantee)
    builder = _Builder(schema)
    builder.add_types(catalog.types, catalog.casts, catalog.operator_classes)
    builder.add_routines(catalog.routines)
    builder.add_relations(catalog.relations, catalog.types)
    builder.add_statistics(catalog.statistics)
    builder.add_parts(catalog.parts)
    builder.add_dependencies(catalog.dependencies)
    schema.commit()
    schema.changed_names.clear()
    return schema


class _Builder:
    """Others may commit between two of the queries, so a row can name an object that no other row has."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._objects: dict[tuple[str, int], Object] = {}
        self._types = schema.types_by_oid
        self._relations: dict[int, Relation] = {}
        self._columns: dict[tuple[int, int], Column] = {}

    def add_types(self, rows: Sequence[Record], casts: Sequence[Record], operator_classes: Sequence[Record]) -> None:
        for row in rows:
            made = DataType("domain" if row["typbasetype"] else "type", row["typname"], row["nspname"])
            made.category, made.labels = row["typcategory"], row["labels"]
            made.checks = row["checks"] or {}
            made.is_not_null, made.default_calls = row["typnotnull"], row["default_calls"]
            made.is_toastable, made.is_owned = row["is_toastable"], row["is_owned"]
            self._add("pg_type", row["oid"], made)
            self._objects["pg_type", row["typarray"]] = made
            self._types[row["oid"]] = ColumnType(made)
            self._types[row["typarray"]] = ColumnType(made, is_array=True)
        for row in rows:
            if row["typbasetype"]:
                self._types[row["oid"]].type.base = self._type(row["typbasetype"], row["base_text"])
        for source, target, how in casts:
            self._schema.casts[self._type(source).type, self._type(target).type] = how
        for method, name, oid, is_default in operator_classes:
            self._schema.operator_class_names.add((method, name))
            if is_default:
                self._schema.operator_classes[method].add(self._type(oid).type)

    def add_routines(self, rows: Sequence[Record]) -> None:
        for row in rows:
            made = Routine("function", row["proname"], row["nspname"])
            made.arguments = tuple((found.type, found.is_array) for found in map(self._type, row["arguments"]))
            made.volatility, made.language, made.body = row["volatility"], row["lanname"], row["body"]
            made.is_owned = row["is_owned"]
            self._add("pg_proc", row["oid"], made)

    def add_relations(self, rows: Sequence[Record], types: Sequence[Record]) -> None:
        for row in rows:
            self._add_relation(row)
        for row in rows:
            child = self._relations[row["oid"]]
            child.parents = [self._relations[oid] for oid in row["parents"] if oid in self._relations]
            for parent in child.parents:
                parent.children[child] = None
                if row["bound"] == "DEFAULT":
                    parent.default_partition = child
        for row in types:
            if row["typrelid"] in self._relations:
                self._relations[row["typrelid"]].row_type = self._types[row["oid"]].type

    def _add_relation(self, row: Record) -> None:
        oid, schema_name, name = row["oid"], row["nspname"], row["relname"]
        made = self._relations[oid] = Relation(
            _RELATION_KINDS.get(row["relkind"], "table"),
            name,
            schema_name,
            label=quote.identifier(name) if row["is_visible"] else quote.qualified(schema_name, name),
            bound=parse_bound(row["bound"]) if row["bound"] else None,
            is_typed=row["is_typed"],
            own_rows=row["rows"],
            own_bytes=row["bytes"],
            is_unlogged=row["is_unlogged"],
            is_populated=row["relispopulated"],
            tablespace=row["tablespace"],
            access_method=row["access_method"],
            open_to=set(row["open_to"]),
            has_row_security=row["relrowsecurity"],
            is_narrow=row["is_narrow"],
            is_owned=row["is_owned"],
            denied=set(row["denied"]),
            is_live=True,
        )
        self._add("pg_class", oid, made)
        self._add_columns(made, oid, row["columns"] or [])
        if row["partition_key"]:
            made.partition_key = self._names(oid, row["partition_key"])

    def _add_columns(self, table: Relation, oid: int, rows: Sequence[Sequence[Any]]) -> None:
        for number, name, type_oid, type_text, is_not_null, is_local, generated, collation in rows:
            column = table.add_column(name, self._type(type_oid, type_text))
            column.is_new = False
            column.is_not_null = is_not_null
            column.is_local = is_local
            column.generated = _GENERATED.get(generated, "")
            column.collation = collation
            self._columns[oid, number] = column

    def add_statistics(self, rows: Sequence[Record]) -> None:
        for oid, name, null_share, distinct, longest, samples in rows:
            table = self._relations.get(oid)
            if table and name in table.columns:
                table.columns[name].statistics = ValueStatistics(null_share, distinct, longest, tuple(samples))

    def add_parts(self, rows: Sequence[Record]) -> None:
        made = {}
        for row in rows:
            table = self._relations.get(row["relation"])
            if table and row["name"] == "_RETURN":  # a view's query
                self._objects[row["catalog"], row["oid"]] = table
            elif table:
                made[self._add_part(table, row)] = row
        for part, row in made.items():
            parent = self._objects.get((row["catalog"], row["parent"]))
            if not parent and row["details"].get("is_inherited"):
                same_name = (table.part(part.name, part.kind) for table in part.table.parents)
                parent = next(filter(None, same_name), None)
            if isinstance(parent, TablePart):
                part.parent = parent
                parent.copies.append(part)

    def _add_part(self, table: Relation, row: Record) -> TablePart:
        oid, details = row["relation"], row["details"]
        keys = self._names(oid, row["keys"] or ())
        part = table.add_part(_PART_KINDS.get(row["kind"], row["kind"]), row["name"] or keys[0])
        part.keys, part.columns = keys, set(self._names(oid, row["columns"] or ())) - {""}
        part.is_valid = details.get("is_valid", True)
        part.is_unique = details.get("is_unique", False)
        part.is_plain = details.get("is_plain", True)
        part.is_inheritable = details.get("is_inheritable", True)
        part.is_deferred = details.get("is_deferred", False)
        part.target = self._relations.get(details.get("target"))
        part.not_null = set(self._names(oid, list(_not_null_numbers(details.get("tree") or ""))))
        if part.kind == "trigger":
            arguments = bytes.fromhex(details["arguments"]).decode(errors="replace")
            part.columns = set(arguments.split("\0")) - {""}
            function = self._objects.get(("pg_proc", details["function"]))
            if function:
                part.depend_on(function)
        self._add(row["catalog"], row["oid"], part)
        return part

    def add_dependencies(self, rows: Sequence[Record]) -> None:
        for catalog, oid, number, needed_catalog, needed_oid, needed_number, how in rows:
            user = self._objects.get((catalog, oid))
            needed = self._objects.get((needed_catalog, needed_oid))
            column = self._columns.get((needed_oid, needed_number))
            if number:  # before version 15, a generated column stands for its own expression
                generated = self._columns.get((oid, number))
                user = generated.default if generated and generated.generated and column else None
            elif not user and catalog not in ("pg_class", "pg_constraint", "pg_type", "pg_trigger"):
                user = self._objects[catalog, oid] = Object("entry of", catalog, is_new=False)
            if not user or not needed or user is needed:
                continue
            if isinstance(user, Relation) and user.kind == "sequence" and column:
                column.table.sequences[user] = column.name
                user.owner = column.table
            elif _is_blocking(user, needed, column, how):
                used_columns = [column.name] if column else []
                user.depend_on(needed, *used_columns)

    def _add(self, catalog: str, oid: int, made: Object) -> None:
        self._objects[catalog, oid] = made
        self._schema.add(made)

    def _type(self, oid: int, text: str | None = None) -> ColumnType:
        found = self._types.get(oid, UNKNOWN_TYPE)
        if not text:
            return found
        written = _parsed_type(text)
        return found._replace(limits=written.limits, qualifier=written.qualifier)

    def _names(self, oid: int, numbers: Sequence[int]) -> list[str]:
        columns = (self._columns.get((oid, number)) for number in numbers)
        return [column.name if column else "" for column in columns]


def _is_blocking(user: Object, needed: Object, column: Column | None, how: str) -> bool:
    """Whether it stands in the way of dropping what it needs, and the model has not said so in another way."""
    if isinstance(user, Relation) and needed in user.parents:
        return False
    if isinstance(user, TablePart) and user.kind == "default" and column:
        return user.name != column.name
    if isinstance(user, TablePart) and user.kind == "check" and user.table is needed:
        return False
    return how == _NORMAL_DEPENDENCY


@cached(most=1024)
def _parsed_type(text: str) -> TypeName:
    return parse_type(text)


def _not_null_numbers(tree: str) -> Iterator[int]:
    """The columns that a check's stored tree says are NOT NULL, with nothing but ANDs above that test."""
    above: list[str] = []
    for edge in _NODE_EDGE.finditer(tree):
        if edge[0] == "}":
            del above[-1:]
            continue
        test = _NOT_NULL_NODE.match(tree, edge.start())
        if test and all(node == "{BOOLEXPR :boolop and" for node in above):
            yield int(test[1])
        above.append(edge[0])
