"""What the live catalog says of one change. It takes no lock on the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.batch import Batch
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.features.review.migration.changes import Change
from sql_helper.sql.actions import AddColumn, ChangeType, DropColumn, TableAction

_INDEXED_TABLE = "SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = pg_catalog.to_regclass($1)"
_EXISTS = "SELECT WHERE pg_catalog.to_regclass($1) IS NOT NULL"


@dataclass(frozen=True)
class LiveTable:
    table: Relation
    facts: Record
    """A row of table.sql."""
    views: Mapping[str | None, Sequence[Record]]
    """Rows of dependents.sql, for each column that is dropped or retyped. Under None, for the table itself."""
    columns: Mapping[TableAction, Record] = field(default_factory=dict)
    """A row of retype.sql or new_column.sql, for each action of those kinds."""


@dataclass(frozen=True)
class Unseen:
    """The snapshot has no such relation."""

    exists: bool
    """It does, but this role may not read it."""


async def look_at(batch: Batch, snapshot: Snapshot, change: Change) -> LiveTable | Unseen:
    table = snapshot.named(change.name)
    if change.names_an_index:
        rows = await batch.fetch(own(_INDEXED_TABLE, change.written_name))
        table = snapshot.by_oid.get(rows[0][0]) if rows else None
    if not table:
        return Unseen(exists=bool(await batch.fetch(own(_EXISTS, change.written_name))))

    at_risk: list[str | None] = [None] if change.drops_a_relation else []
    at_risk += [action.column for action in change.actions if isinstance(action, DropColumn | ChangeType)]
    view_queries = {column: _query("dependents", table.oid, column) for column in at_risk}
    column_queries: dict[TableAction, Query] = {}
    for action in change.actions:
        if isinstance(action, ChangeType):
            column_queries[action] = _query("retype", table.oid, action.column, action.new_type)
        elif isinstance(action, AddColumn):
            column_queries[action] = _query("new_column", action.default_calls, action.type_name)
    facts, *others = await batch.fetch_all([table_query(table), *view_queries.values(), *column_queries.values()])
    if not facts:
        return Unseen(exists=False)  # it has just been dropped
    views = dict(zip(view_queries, others, strict=False))
    columns = {action: rows[0] for action, rows in zip(column_queries, others[len(views) :], strict=True) if rows}
    return LiveTable(table, facts[0], views, columns)


def table_query(table: Relation) -> Query:
    return _query("table", table.oid, [member.oid for member in table.family()])


def _query(name: str, *values: object) -> Query:
    return own(sql_file(__package__, name), *values)
