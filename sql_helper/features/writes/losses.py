"""Foresees what statements would destroy, from the catalog as it now is. No lock that it takes holds up other clients."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sql_helper.catalog.files import filled, sql_file, sql_parts
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.db.session import BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT, SAVEPOINT, Session
from sql_helper.errors import Code
from sql_helper.features.writes.counting import tables_to_truncate
from sql_helper.sql import commands, hazards, quote
from sql_helper.sql.actions import AlterColumn, ChangeType, DropColumn, TableAction
from sql_helper.sql.commands import Command, QualifiedName
from sql_helper.sql.conversions import keeps_values
from sql_helper.sql.writes import Write
from sql_helper.text.wording import one_line, size

_RELATIONS = "table", "foreign table", "view", "materialized view", "index"
_NOT_THERE = Code.UNKNOWN_SCHEMA, Code.UNKNOWN_TABLE, Code.UNKNOWN_FUNCTION, Code.UNKNOWN_OBJECT
_MARK = "sql-helper is looking at this"


@dataclass(frozen=True)
class Loss:
    """A reason to ask."""

    what: str
    """Follows "This write"."""
    table: int | None = field(default=None, compare=False)
    """The table whose size says how much is at stake."""
    which: int | None = None
    """Its oid again, which tells it from a namesake. None if the script makes it, anew at each run."""
    is_alone: bool = False
    """That table's children are not at stake."""
    amount: str | None = field(default=None, compare=False)
    """In place of a table's size."""
    changes_its_rows: bool = False
    """They count against the row limit."""
    outlasts_a_dry_run: bool = False


def of_table(what: str, table: int | None, is_new: bool = False) -> Loss:
    return Loss(what, table, which=None if is_new else table)


def unseen_code(write: Write) -> Loss:
    word = "DO" if isinstance(write.command, commands.Do) else "CALL"
    return Loss(f"runs a {word} whose effects cannot be seen beforehand", outlasts_a_dry_run=True)


def dropped(kind: str, name: str, table: int | None, is_new: bool) -> Loss:
    return of_table(f"drops {kind.removeprefix('table ')} {name}", table, is_new)


def emptied(name: str, table: int) -> Loss:
    return Loss(f"empties table {name}", table, table, is_alone=True)


def query(name: str, *values: object, roots: str = "relation") -> Query:
    parts = sql_parts(__package__, "losses")
    return own(filled(parts[name], roots=parts[roots], is_new=sql_file(__package__, "is_new")), *values)


async def foresee(session: Session, writes: Sequence[Write]) -> list[Loss]:
    """A statement that cannot destroy anything takes no round trip."""
    losses = []
    has_moved_the_path = False
    for write in writes:
        if isinstance(write.command, commands.SetVariable) and write.command.moves_the_path and len(writes) > 1:
            saving = [] if has_moved_the_path else [SAVEPOINT]
            await session.send(*saving, Query(f"SET LOCAL {write.command.assignment}"))
            has_moved_the_path = True
        for command in write.commands:
            losses += await _of_command(session, command)
    if has_moved_the_path:
        await session.send(BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT)
    return losses


async def _of_command(session: Session, command: Command) -> list[Loss]:
    losses = []
    match command:
        case commands.Drop(noun, names, cascade=cascade) if noun in _RELATIONS:
            for name in names:
                losses += await _of_drop_in_relation(session, name, cascade=cascade)
        case commands.Drop("database", [name, *_]):
            for (octets,) in await session.fetch(query("database", name[-1])):
                losses.append(Loss(f"drops database {quote.dotted(name)}", amount=size(octets) if octets else None))
        case commands.Drop():
            for written in command.targets:
                losses += await _of_drop(session, command, written)
        case commands.Truncate():
            tables = await tables_to_truncate(session, command)
            losses += [emptied(table.name, table.oid) for table in tables if not table.is_new]
        case commands.AlterTable(name=name, actions=actions):
            for action in actions:
                losses += await _of_action(session, name, action)
        case commands.Rebuild(name=name, with_no_data=True):
            losses += await _about(session, name, "empties materialized view {}")
        case commands.RestartSequence(name):
            losses += await _about(session, name, "restarts sequence {}")
    for change in hazards.without_where(command):
        losses += await _of_every_row(session, change)
    return losses


async def _of_every_row(session: Session, change: commands.Update | commands.Delete) -> list[Loss]:
    verb = "deletes" if isinstance(change, commands.Delete) else "updates"
    losses = await _about(session, change.target, f"{verb} every row that it can of {{}}, having no WHERE")
    if losses and isinstance(change, commands.Delete):
        others = await session.fetch(query("cascades", losses[0].table))
        losses += [of_table(f"deletes by cascade the rows of {name} that refer to those", oid) for oid, name in others]
    return [replace(loss, changes_its_rows=True) for loss in losses]


async def _of_drop(session: Session, drop: commands.Drop, target: str) -> list[Loss]:
    as_written = Loss(f"drops {drop.noun} {one_line(target, 200)}{', with CASCADE' if drop.cascade else ''}")
    # COMMENT ON names an object just as DROP does. So PostgreSQL itself finds it, whatever its kind.
    noun = "role" if drop.noun in ("user", "group") else drop.noun
    comment = Query(f"COMMENT ON {noun} {target} IS '{_MARK}'")
    walk = query("dropped", drop.cascade, _MARK, roots="commented")
    _, answer = await session.try_and_undo(comment, walk)
    if answer.error and answer.error.code in _NOT_THERE:
        return []
    if answer.error and answer.error.code in (Code.TIMEOUT, Code.CANCELLED):
        raise answer.error
    return _all_dropped(answer.records) if answer.records else [as_written]


async def _of_drop_in_relation(
    session: Session, relation: QualifiedName, column: str | None = None, *, cascade: bool
) -> list[Loss]:
    """Of that column, or of the whole relation."""
    return _all_dropped(await session.fetch(query("dropped", cascade, quote.for_lookup(relation), column)))


async def _of_action(session: Session, table: QualifiedName, action: TableAction) -> list[Loss]:
    match action:
        case DropColumn(column, cascade=cascade):
            return await _of_drop_in_relation(session, table, column, cascade=cascade)
        case ChangeType():
            return await _of_new_type(session, table, action)
    what = hazards.other_loss(action)
    if not what:
        return []
    return await _about(session, table, what, action.column if isinstance(action, AlterColumn) else None)


async def _of_new_type(session: Session, table: QualifiedName, change: ChangeType) -> list[Loss]:
    found = await session.fetch(query("table", quote.for_lookup(table), change.column, change.new_type or None))
    for oid, name, is_new, has_column, old_base, old_type, new_base in found:
        # The new type may be one that an earlier statement is yet to make.
        if has_column and not keeps_values(change, old_base, old_type, new_base or ""):
            column = f"{name}.{quote.identifier(change.column)}"
            new_type = one_line(change.new_type, 100)
            return [of_table(f"may lose values as it converts {column} to {new_type}", oid, is_new)]
    return []


async def _about(session: Session, table: QualifiedName, what: str, column: str | None = None) -> list[Loss]:
    found = await session.fetch(query("table", quote.for_lookup(table), column, None))
    suffix = f".{quote.identifier(column)}" if column else ""
    return [of_table(what.format(row["identity"] + suffix), row["oid"], row["is_new"]) for row in found]


def _all_dropped(records: Iterable[Record]) -> list[Loss]:
    return [dropped(*record) for record in records]
