"""Finds tables that a script would leave open to everyone, with no row security."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sql_helper.catalog.queries import query
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.session import Session
from sql_helper.features.review.migration.changes import Change, changes
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import at, dotted_name, find

Name = tuple[str, ...]


@dataclass
class _Table:
    name: Name
    open_to: set[str] = field(default_factory=set)
    row_security: bool = False
    opened_here: bool = False


async def exposed(session: Session, snapshot: Snapshot, statements: Sequence[Statement]) -> list[Finding]:
    tables: dict[str, _Table] = {}

    async def state(name: Name) -> _Table | None:
        relation = snapshot.named(name)
        if name[-1] not in tables and relation and relation.relkind in "rp":
            for row in await session.fetch(query(__package__, "table"), relation.oid, []):
                tables[name[-1]] = _Table(name, set(row["open_to"]), row["row_security"])
        return tables.get(name[-1])

    for statement in statements:
        for change in changes(statement):
            if change.kind == "create table" and not (change.has("temp") or change.has("temporary")):
                grants = await session.fetch(
                    query(__package__, "default_grants"), change.name[-2] if change.name[1:] else None
                )
                tables[change.name[-1]] = _Table(change.name, {role for (role,) in grants}, opened_here=True)
            elif (enabled := _sets_row_security(change)) is not None and (table := await state(change.name)):
                table.row_security, table.opened_here = enabled, True
        for name, roles in _grants(statement, snapshot, [table.name for table in tables.values()]):
            if table := await state(name):
                granting = statement.tokens[0].key == "grant"
                table.open_to = table.open_to | roles if granting else table.open_to - roles
                table.opened_here |= granting
    return [_finding(t) for t in tables.values() if t.opened_here and t.open_to and not t.row_security]


def _sets_row_security(change: Change) -> bool | None:
    switches = (a.kind for a in change.actions if a.has("row", "level", "security") and a.kind in ("enable", "disable"))
    return next((kind == "enable" for kind in switches), None)


def _grants(statement: Statement, snapshot: Snapshot, created: Sequence[Name]) -> Iterator[tuple[Name, set[str]]]:
    tokens = statement.tokens
    start, end = find(tokens, 0, "on") + 1, find(tokens, 0, "to", "from")
    roles = {"PUBLIC" if t.value == "public" else t.value for t in tokens[end:] if t.value in ("public", "anon")}
    if tokens[0].key not in ("grant", "revoke") or not roles:
        return
    if [token.key for token in tokens[start : start + 2]] == ["all", "tables"]:
        schemas = {token.value for token in tokens[start + 4 : end]}
        yield from (((r.schema, r.name), roles) for r in snapshot.listed if r.schema in schemas)
        yield from ((name, roles) for name in created if (name[-2] if name[1:] else "public") in schemas)
    start += at(tokens, start).key == "table"
    while start < end:
        name, start = dotted_name(tokens, start)
        if not name or at(tokens, start).key not in (",", "to", "from"):
            return  # a schema, a function or the like
        yield tuple(name), roles
        start += 1


def _finding(table: _Table) -> Finding:
    name, roles = ".".join(map(quote.identifier, table.name)), sorted(table.open_to)
    return Finding(
        Severity.WARNING,
        f"{name} would be open to {' and '.join(roles)} with no row security",
        "Anyone who can connect, or call an API in front of the database, could use every row.",
        f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY; -- or: REVOKE ALL ON {name} FROM {', '.join(roles)};",
    )
