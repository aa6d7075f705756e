"""What the catalog says about where values can show. Any role may read all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sql_helper.catalog.queries import query
from sql_helper.db.session import Session
from sql_helper.sql import quote


@dataclass(frozen=True, eq=False)
class Relation:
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


class Column(NamedTuple):
    relation: Relation
    name: str

    def __str__(self) -> str:
        return f"{self.relation}.{quote.identifier(self.name)}"


class Copy(NamedTuple):
    source: Column
    target: Column
    how: str


@dataclass(frozen=True, eq=False)
class Function:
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
    relations: Sequence[Relation]
    statistics: Sequence[Relation]
    copies: Sequence[Copy]
    functions: Sequence[Function]
    public_defaults: Sequence[tuple[str, str | None]]
    role_is_powerful: bool
    memberships: Sequence[str]


async def read(session: Session, role: str) -> Catalog:
    async def fetch(name: str, *values: object) -> Sequence[Any]:
        return await session.fetch(query(__package__, name), *values)

    # Compiling these queries would take longer than running them.
    await session.execute("SET LOCAL search_path = pg_catalog; SET LOCAL jit = off")
    relations = {row["oid"]: Relation(**row) for row in await fetch("relations")}
    schemas = await fetch("schemas")
    is_powerful, memberships = next(iter(await fetch("existing", role)), (False, []))
    return Catalog(
        database=(await session.fetch("SELECT pg_catalog.current_database()"))[0][0],
        schemas=[name for name, _ in schemas],
        public_schemas=[name for name, is_public in schemas if is_public],
        relations=[relation for relation in relations.values() if relation.schema != "pg_catalog"],
        statistics=[relation for relation in relations.values() if relation.schema == "pg_catalog"],
        copies=[
            Copy(Column(relations[source], source_name), Column(relations[target], target_name), how)
            for source, source_name, target, target_name, how in await fetch("copies")
            if source in relations and target in relations
        ],
        functions=[Function(**row) for row in await fetch("functions", role)],
        public_defaults=[(owner, schema) for owner, schema in await fetch("public_defaults")],
        role_is_powerful=is_powerful,
        memberships=memberships,
    )
