"""Decides what the role is given, and finds what would get round that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.features.role import patterns
from sql_helper.features.role.catalog import Catalog, CatalogFunction, CatalogRelation
from sql_helper.features.role.exposure import Exposure, trace
from sql_helper.sql import quote
from sql_helper.sql.ddl import MAX_NAME_BYTES
from sql_helper.text.near import did_you_mean


class Gap(NamedTuple):
    """A way round the hiding. Closing it affects more than this script's grants, so a person decides."""

    problem: str
    fix: str


@dataclass(frozen=True)
class RolePlan:
    role: str
    database: str
    writes: bool
    schemas: Sequence[str]
    relations: Sequence[CatalogRelation]
    exposure: Exposure
    definers: Sequence[CatalogFunction]
    gaps: Sequence[Gap]


def check_name(role: str) -> None:
    # Even in quotes, a grant to "public" is a grant to everyone.
    if role in ("", "public", "none") or role.startswith("pg_"):
        raise Error(Code.INVALID_ARGUMENT, f"PostgreSQL does not allow a role named {role!r}")
    if len(role.encode(errors="replace")) > MAX_NAME_BYTES:
        raise Error(Code.INVALID_ARGUMENT, f"a role's name has at most {MAX_NAME_BYTES} bytes")


def make(catalog: Catalog, role: str, schemas: Sequence[str], hide: Sequence[str], *, writes: bool) -> RolePlan:
    if catalog.role_is_powerful:
        raise Error(
            Code.INVALID_ARGUMENT,
            f"role {quote.identifier(role)} exists, and grants cannot limit it",
            detail="It owns this database or part of it, or has SUPERUSER, CREATEROLE, REPLICATION or BYPASSRLS.",
            next_step="Choose a new name.",
        )
    for schema in schemas:
        if schema not in catalog.schemas:
            raise Error(
                Code.UNKNOWN_SCHEMA,
                f"there is no schema {schema!r} to open",
                next_step=did_you_mean(schema, catalog.schemas),
            )
    opened = list(dict.fromkeys(schemas or catalog.schemas))
    reachable = {*opened, *catalog.public_schemas}
    # Columns are hidden in every schema, since a view in an open one can read from a closed one.
    hidden = [column for pattern in hide for column in patterns.matching(pattern, catalog.relations)]
    exposure = trace(catalog, hidden)
    relations = [relation for relation in catalog.relations if relation.schema in opened]
    definers = [function for function in catalog.functions if function.is_callable_definer]
    return RolePlan(
        role=role,
        database=catalog.database,
        writes=writes,
        schemas=opened,
        relations=[relation for relation in relations if not relation.of_extension],
        exposure=exposure,
        definers=[function for function in definers if function.schema in reachable],
        gaps=list(_gaps(catalog, role, exposure, reachable)),
    )


def _gaps(catalog: Catalog, role: str, exposure: Exposure, reachable: set[str]) -> Iterator[Gap]:
    name = quote.identifier(role)
    for group in map(quote.identifier, catalog.memberships):
        yield Gap(f"{name} also has every right of {group}.", f"REVOKE {group} FROM {name};")
    if not exposure.columns:
        return
    for relation in catalog.relations:
        visible = set(exposure.visible(relation))
        shown = [column for column in relation.public_columns if column not in visible]
        if shown and relation.schema in reachable:
            yield Gap(
                f"NOT HIDDEN: every role can read {quote.identifiers(shown)} of {relation}, through a grant to PUBLIC.",
                f"REVOKE SELECT ON {relation} FROM PUBLIC;",
            )
    for function, reason in exposure.functions.items():
        if function.is_callable_definer and function.schema in reachable:
            yield Gap(
                f"{function} runs as its owner and {reason}, so it may return hidden values.",
                f"REVOKE EXECUTE ON ROUTINE {function} FROM PUBLIC, {name};",
            )
    for owner, schema in catalog.public_defaults:
        if schema is None or schema in reachable:
            creator = quote.identifier(owner)
            place = f" IN SCHEMA {quote.identifier(schema)}" if schema else ""
            yield Gap(
                f"PUBLIC will be able to read every column of the tables that {creator} creates.",
                f"ALTER DEFAULT PRIVILEGES FOR ROLE {creator}{place} REVOKE SELECT ON TABLES FROM PUBLIC;",
            )
