"""Whether a change makes PostgreSQL write the whole table again."""

import re

from sql_helper.catalog.model import Relation
from sql_helper.catalog.queries import query
from sql_helper.db.session import Session
from sql_helper.features.review.migration.changes import Action, Change
from sql_helper.sql import quote
from sql_helper.sql.tokens import at, find

_VOLATILE = (
    "SELECT proname FROM pg_catalog.pg_proc WHERE proname = ANY ($1) GROUP BY 1 HAVING bool_and(provolatile = 'v')"
)
_CHECKED_DOMAIN = """
SELECT FROM pg_catalog.pg_type t
WHERE typname = $1 AND typtype = 'd' AND (typnotnull OR EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE contypid = t.oid))
"""


async def why_rewritten(session: Session, table: Relation, change: Change) -> str | None:
    if change.kind in ("vacuum full", "cluster"):
        return change.kind.upper()
    for action in change.actions:
        if action.kind == "add column" and (why := await _added_column(session, action)):
            return why
        if is_retype(action) and (why := await _retyped(session, table, change, action)):
            return why
        if (
            action.kind == "set" and at(action.rest, 0).key in ("tablespace", "logged", "unlogged", "access")
        ) or action.has("set", "expression"):
            return f"SET {at(action.rest, action.kind != 'set').key.upper()}"
    return None


def is_retype(action: Action) -> bool:
    return action.kind == "alter column" and (at(action.rest, 0).key == "type" or action.has("set", "data", "type"))


async def _added_column(session: Session, action: Action) -> str | None:
    rest = action.rest
    if at(rest, 0).key.removesuffix("2").removesuffix("4").removesuffix("8").endswith("serial") or action.has(
        "identity"
    ):
        return "each row needs a number of its own"
    if action.has("stored"):
        return "a stored column is computed for each row"
    default = rest[find(rest, 0, "default") : find(rest, find(rest, 0, "default"), "check", "references")]
    calls = [token.value for index, token in enumerate(default) if at(default, index + 1).key == "("]
    if calls and (volatile := await session.fetch(_VOLATILE, calls)):
        return f"the default {volatile[0][0]}() is volatile"
    type_name = at(rest, 2 if at(rest, 1).key == "." else 0).value
    return "each row is checked against the domain" if await session.fetch(_CHECKED_DOMAIN, type_name) else None


async def needs_using(session: Session, table: Relation, change: Change, action: Action) -> str | None:
    """The USING clause without which a change of type would fail."""
    new = _new_type(change, action)
    rows = await session.fetch(query(__package__, "retype"), table.oid, action.column, new)
    return (
        f"USING {quote.identifier(action.column)}::{new}" if rows and rows[0][3] and not action.has("using") else None
    )


def _new_type(change: Change, action: Action) -> str:
    start, end = find(action.rest, 0, "type") + 1, find(action.rest, 0, "using", "collate")
    return change.statement.source.bound[at(action.rest, start).start : action.rest[end - 1].end]


async def _retyped(session: Session, table: Relation, change: Change, action: Action) -> str | None:
    rest = action.rest
    start, end, using = find(rest, 0, "type") + 1, find(rest, 0, "using", "collate"), rest[find(rest, 0, "using") + 1 :]
    new = _new_type(change, action)
    for old, same_type, same_bytes, _ in await session.fetch(
        query(__package__, "retype"), table.oid, action.column, new
    ):
        just_a_cast = [t.value for t in using] in (
            [],
            [action.column],
            [action.column, "::", *(t.value for t in rest[start:end])],
        )
        before, after = (list(map(int, re.findall(r"\d+", text.partition("(")[2]))) for text in (old, new))
        widens = same_type and before and after and after[0] >= before[0] and (after[1:] or [0]) == (before[1:] or [0])
        pads = old.startswith(("character(", "bit(")) and before != after
        if not (just_a_cast and (same_type or same_bytes) and (not after or widens) and not pads):
            return f"{old} must be converted to {new}"
    return None
