"""Finds a relation or a function from its name as a person would type it."""

import re
from collections.abc import Collection, Sequence

from sql_helper.catalog.model import Function, Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error
from sql_helper.sql import mentions, quote
from sql_helper.text.near import is_typo_of, nearest, offer

_MOST_LISTED = 20
_MOST_OFFERED = 5
_DEFAULT_SCHEMAS_ELSEWHERE = "dbo", "main"
_OTHER_QUOTES = re.compile(r"`([^`]*)`|\[([^\]]*)\]|^'(.*)'$")


def candidates(snapshot: Snapshot, typed: str) -> list[Relation]:
    """Every relation that `typed` could mean, the one that SQL would take it for first."""
    found = []
    for *schemas, name in _readings(typed):
        exact = snapshot.named([*schemas, name])
        if exact:
            found.append(exact)
        same_name = snapshot.by_lower_name.get(name.lower(), ())
        found += [relation for relation in same_name if _is_in(relation.schema, schemas)]
    return list(dict.fromkeys(found))


def functions(snapshot: Snapshot, typed: str) -> list[Function]:
    """Every overload, and one in each schema unless a schema is named. Any arguments in `typed` are passed over."""
    for *schemas, name in _readings(typed.partition("(")[0] or typed):
        found = [function for function in snapshot.functions if function.name.lower() == name.lower()]
        found = [function for function in found if _is_in(function.schema, schemas)]
        if found:
            own = [function for function in found if not function.internal] or found
            return sorted(own, key=lambda function: not function.on_search_path)
    return []


def resolve(snapshot: Snapshot, typed: str) -> tuple[Relation, list[Relation]]:
    """The relation that is meant, and others of that name. Raises if there is none, or no telling which."""
    found, parts = candidates(snapshot, typed), _readings(typed)[0]
    if not found:
        raise Error(
            Code.UNKNOWN_TABLE,
            f"no table or view that this role may read is named {typed[:200]}",
            next_step=about_another_database(snapshot, parts)
            or offer(near_relations(snapshot, parts[-1]))
            or "Find it with search_schema.",
        )
    if not snapshot.named(parts):
        found = [relation for relation in found if not relation.internal] or found
        if len(found) > 1:
            listed = ", ".join(map(str, found[:_MOST_LISTED]))
            if len(found) > _MOST_LISTED:
                listed += f" and {len(found) - _MOST_LISTED} more"
            raise Error(Code.AMBIGUOUS_NAME, f"{typed[:200]} could be {listed}", next_step="Give one of these names.")
    return found[0], [relation for relation in found[1:] if not relation.internal]


def about_another_database(snapshot: Snapshot, parts: Sequence[str], others: Collection[str] = ()) -> str | None:
    """In `staging.orders` the first part may be a database. This one's `orders` is then the wrong table to offer."""
    if len(parts) < 2 or parts[-2] in snapshot.schemas:
        return None
    qualifier = parts[-2]
    for name in others:
        if name.lower() == qualifier.lower():
            return f'{name} is another database, not a schema. Send the call with database="{name}", and leave that prefix out.'
    if qualifier in _DEFAULT_SCHEMAS_ELSEWHERE or any(is_typo_of(qualifier, schema) for schema in snapshot.schemas):
        return None
    return (
        f"This database has no schema {quote.identifier(qualifier)} with tables that this role may read, and a query "
        "cannot reach another database. If that is this one's name, leave it out. search_schema lists its tables."
    )


def near_relations(snapshot: Snapshot, name: str) -> list[Relation]:
    same_name = snapshot.by_lower_name.get(name.lower())
    if same_name:
        return same_name[:_MOST_OFFERED]
    pool = list(snapshot.by_oid.values() if name.startswith("pg_") else snapshot.listed)
    for parent in snapshot.listed:
        if parent.relkind != "p":
            pool += parent.children
    return nearest(name, pool, lambda relation: relation.name)


def _is_in(schema: str, qualifiers: Sequence[str]) -> bool:
    """A name with no qualifiers may be in any schema."""
    return not qualifiers or schema.lower() == qualifiers[-1].lower()


def _readings(typed: str) -> list[Sequence[str]]:
    """As SQL, then as bare text with and without a schema."""
    typed = typed.strip().removesuffix(";")
    as_sql = mentions.as_name(_OTHER_QUOTES.sub(lambda quoted: f'"{quoted[quoted.lastindex or 0]}"', typed))
    return [reading for reading in (as_sql, [typed], typed.split(".", 1)) if reading]
