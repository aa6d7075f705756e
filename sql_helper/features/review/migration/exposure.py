"""Finds tables that a script would leave open to everyone, with no row security."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.batch import Batch
from sql_helper.db.query import own
from sql_helper.features.review.migration.live import table_query
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.sql.actions import SetRowSecurity
from sql_helper.sql.commands import AlterTable, Command, CreateTable, Grant, QualifiedName

_EVERYONE = {"public": "PUBLIC", "anon": "anon"}


@dataclass
class _Table:
    name: QualifiedName
    open_to: set[str]
    has_row_security: bool = False
    is_opened_here: bool = False


async def exposed(batch: Batch, snapshot: Snapshot, script: Sequence[Command]) -> list[Finding]:
    tables, default_grants = await _starting_state(batch, snapshot, script)
    for command in script:
        match command:
            case CreateTable(name, is_temporary=False):
                tables[name[-1]] = _Table(name, set(default_grants[name]), is_opened_here=True)
            case AlterTable(name=name, actions=actions) if name and name[-1] in tables:
                for action in actions:
                    if isinstance(action, SetRowSecurity):
                        tables[name[-1]].has_row_security = action.is_on
                        tables[name[-1]].is_opened_here = True
            case Grant():
                _apply(command, snapshot, tables)
    return [
        _finding(table)
        for table in tables.values()
        if table.is_opened_here and table.open_to and not table.has_row_security
    ]


async def _starting_state(
    batch: Batch, snapshot: Snapshot, script: Sequence[Command]
) -> tuple[dict[str, _Table], dict[QualifiedName, list[str]]]:
    """The live tables whose exposure the script may change, and who gets rights on each table that it creates."""
    named = {name: snapshot.named(name) for command in script for name in _at_issue(command, snapshot)}
    live = {name: table for name, table in named.items() if table and table.relkind in "rp"}
    created = [command.name for command in script if isinstance(command, CreateTable)]
    grant_queries = [own(sql_file(__package__, "default_grants"), _schema_of(name)) for name in created]
    results = await batch.fetch_all([*map(table_query, live.values()), *grant_queries])
    tables = {}
    for name, rows in zip(live, results, strict=False):
        for row in rows:
            tables[name[-1]] = _Table(name, set(row["open_to"]), row["row_security"])
    grants = {name: [role for (role,) in rows] for name, rows in zip(created, results[len(live) :], strict=True)}
    return tables, grants


def _at_issue(command: Command, snapshot: Snapshot) -> Iterator[QualifiedName]:
    if isinstance(command, AlterTable) and any(isinstance(action, SetRowSecurity) for action in command.actions):
        yield command.name
    if isinstance(command, Grant) and command.roles & _EVERYONE.keys():
        yield from command.tables
        yield from ((table.schema, table.name) for table in snapshot.listed if table.schema in command.schemas)


def _apply(grant: Grant, snapshot: Snapshot, tables: Mapping[str, _Table]) -> None:
    roles = {_EVERYONE[role] for role in grant.roles if role in _EVERYONE}
    names = {name[-1] for name in _at_issue(grant, snapshot)}
    for name, table in tables.items():
        is_named = name in names or (_schema_of(table.name) or "public") in grant.schemas
        if roles and is_named and grant.is_revoke:
            table.open_to -= roles
        elif roles and is_named:
            table.open_to |= roles
            table.is_opened_here = True


def _schema_of(name: QualifiedName) -> str | None:
    return name[-2] if len(name) > 1 else None


def _finding(table: _Table) -> Finding:
    name, roles = quote.dotted(table.name), sorted(table.open_to)
    return Finding(
        Severity.WARNING,
        f"{name} would be open to {' and '.join(roles)} with no row security",
        "Anyone who can connect, or call an API in front of the database, could use every row.",
        f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY; -- or: REVOKE ALL ON {name} FROM {', '.join(roles)};",
    )
