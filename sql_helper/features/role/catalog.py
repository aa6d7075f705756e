"""What the catalog says about where values can show. Any role may read all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.catalog.files import sql_file
from sql_helper.db.query import Query, own, set_up
from sql_helper.db.session import Session
from sql_helper.sql import quote


@dataclass(frozen=True, eq=False)
class CatalogRelation:
    oid: int
    schema: str
    name: str
    kind: str
    row_type: int
    owner: str
    has_row_security: bool
    of_extension: bool
    columns: Sequence[str]
    public_columns: Sequence[str]
    reads: Sequence[int]
    reads_columns: Sequence[tuple[int, str]]
    calls: Sequence[int]
    whole_rows: Sequence[int]
    """The types of the whole rows that a view's query refers to."""
    sequences: Sequence[tuple[str, str]]

    def __str__(self) -> str:
        return quote.qualified(self.schema, self.name)


class ColumnOf(NamedTuple):
    relation: CatalogRelation
    name: str

    def __str__(self) -> str:
        return f"{self.relation}.{quote.identifier(self.name)}"


class Copy(NamedTuple):
    source: ColumnOf
    target: ColumnOf
    how: str


@dataclass(frozen=True, eq=False)
class CatalogFunction:
    oid: int
    schema: str
    name: str
    argument_types: Sequence[tuple[str, str]]
    body: str
    is_opaque: bool
    calls: Sequence[int]
    is_callable_definer: bool

    def __str__(self) -> str:
        types = (quote.qualified(*type_).removeprefix("pg_catalog.") for type_ in self.argument_types)
        return f"{quote.qualified(self.schema, self.name)}({', '.join(types)})"


@dataclass(frozen=True)
class Catalog:
    database: str
    schemas: Sequence[str]
    public_schemas: Sequence[str]
    relations: Sequence[CatalogRelation]
    statistics: Sequence[CatalogRelation]
    copies: Sequence[Copy]
    functions: Sequence[CatalogFunction]
    public_defaults: Sequence[tuple[str, str | None]]
    role_is_powerful: bool
    memberships: Sequence[str]


async def read(session: Session, role: str) -> Catalog:
    def query(name: str, *values: object) -> Query:
        return own(sql_file(__package__, name), *values)

    answers = await session.send(
        set_up("SET LOCAL search_path = pg_catalog"),
        own("SELECT pg_catalog.current_database()"),
        query("relations"),
        query("schemas"),
        query("existing", role),
        query("copies"),
        query("functions", role),
        query("public_defaults"),
        last=True,
    )
    about, described, schemas, existing, copies, functions, defaults = (answer.records for answer in answers)
    [(database,)] = about
    relations = {row["oid"]: CatalogRelation(**row) for row in described}
    is_powerful, memberships = existing[0] if existing else (False, [])
    return Catalog(
        database=database,
        schemas=[name for name, _ in schemas],
        public_schemas=[name for name, is_public in schemas if is_public],
        relations=[relation for relation in relations.values() if relation.schema != "pg_catalog"],
        statistics=[relation for relation in relations.values() if relation.schema == "pg_catalog"],
        copies=[
            Copy(ColumnOf(relations[source], source_name), ColumnOf(relations[target], target_name), how)
            for source, source_name, target, target_name, how in copies
            if source in relations and target in relations
        ],
        functions=[CatalogFunction(**row) for row in functions],
        public_defaults=[(owner, schema) for owner, schema in defaults],
        role_is_powerful=is_powerful,
        memberships=memberships,
    )
