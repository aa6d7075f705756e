"""Proves an undo before it commits, by comparing its own record with that of the write.

Each row that it replaced must be as the write left it, and each row that it leaves must be as the write found it.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes.changes import preview
from sql_helper.features.writes.changes.images import Values
from sql_helper.features.writes.changes.record import Key
from sql_helper.features.writes.script import Script
from sql_helper.features.writes.target import Target, TargetColumn, Targets
from sql_helper.features.writes.undo.reversal import Step
from sql_helper.sql import quote
from sql_helper.text.wording import first_few, one_line

BY_HAND = "Read the rows as they are now, and put them right with execute_write if that is still wanted."
_STAMPS = """
SELECT
  ARRAY[
    pg_catalog.to_char(pg_catalog.now(), 'YYYY-MM-DD'), pg_catalog.to_char(pg_catalog.now() AT TIME ZONE 'UTC', 'YYYY-MM-DD')
  ] AS today,
  ARRAY[current_user::text, session_user::text] AS roles
"""


@dataclass
class _History:
    """Of one row, through all the statements of a script. A row that is not there has no values."""

    target: Target
    before: Values
    after: Values
    given_columns: set[str] = field(default_factory=set)
    """Those whose values the script chose or removed."""


def refused(why: str, detail: str | None = None) -> Error:
    return Error(Code.UNDO_REFUSED, f"nothing was changed: {why}", detail=detail, next_step=BY_HAND)


def touches_other_rows(script: Script) -> Error:
    why = "undoing it would touch other rows too, such as children that were added since, or those of a trigger"
    return refused(why, f"In all: {script.tally.shares()}." if script.tally.by_table else None)


async def prove(write: Sequence[Step], session: Session, undo: Script) -> None:
    recorder = undo.recorder
    if recorder.gaps:
        raise refused(f"the undo cannot be checked, as {recorder.gaps[min(recorder.gaps)]}")
    if undo.tally.has_indirect_changes:
        raise touches_other_rows(undo)
    check_tables(write, undo.targets)
    undoing = [Step(each, await recorder.record.changes(each)) for each in recorder.record.statements]
    [stamps] = await session.fetch(own(_STAMPS))
    set_anew = await asyncio.to_thread(_compare, write, undoing, stamps)
    if set_anew:
        undo.tally.remark = one_line(f"all is restored but what triggers set anew: {', '.join(sorted(set_anew))}", 500)


def check_tables(write: Sequence[Step], targets: Targets) -> None:
    """A row's text has its values by place, so they would land in other columns of a table that has been altered."""
    now = {target.name: target for target in targets}
    for then in {step.statement.target for step in write}:
        if then.name not in now:
            raise refused(f"{then.name} has been dropped or renamed since the write")
        if now[then.name].shape != then.shape:
            raise refused(f"{then.name} has been altered or replaced since the write")


def _compare(write: Sequence[Step], undo: Sequence[Step], stamps: Record) -> set[str]:
    """Gives the columns that were stamped."""
    undone = _histories(undo, is_undo=True)
    set_anew = set()
    for row, history in _histories(write, is_undo=False).items():
        target, reversal = history.target, undone.get(row)
        if not reversal or bool(reversal.after) != bool(history.before):
            raise refused(
                f"{_row(history)} has been deleted or given another key since, or a trigger keeps it from changing"
            )
        if reversal.before != history.after:
            changed = _differing(target, reversal.before, history.after)
            raise refused(f"{_row(history)} has changed since the write, in {_names(changed)}")
        for column, value in _differing(target, history.before, reversal.after).items():
            if column.name in history.given_columns and not _is_a_stamp(column, value, stamps):
                raise refused(
                    f"in {_row(history)}, {_names([column])} would not get its old value, as a trigger changes it"
                )
            set_anew.add(quote.qualified(target.bare_name, column.name))
    return set_anew


def _histories(steps: Sequence[Step], *, is_undo: bool) -> dict[tuple[int, Key], _History]:
    histories: dict[tuple[int, Key], _History] = {}
    for statement, changes in steps:
        target = statement.target
        every_column = {column.name for column in target.columns}
        for change in changes:
            old, new = change.old_values, change.new_values
            # A key may be spelt anew and stay equal, as 'ada' for 'Ada' does in citext.
            as_the_write_left_it = (old or new) if is_undo else (new or old)
            row = target.oid, statement.key(as_the_write_left_it)
            history = histories.setdefault(row, _History(target, old, new))
            history.after = new
            history.given_columns |= statement.assigned if new else every_column
    return histories


def _is_a_stamp(column: TargetColumn, value: str | None, stamps: Record) -> bool:
    """The present time, this role's name, or something that is made from the row's other values."""
    if column.is_generated or column.type == "tsvector":
        return True
    if column.is_a_time:
        return value is not None and value.startswith(tuple(stamps["today"]))
    return value in stamps["roles"]


def _differing(target: Target, before: Values, after: Values) -> dict[TargetColumn, str | None]:
    """With their values after."""
    if before == after:
        return {}
    return {column: new for column, old, new in zip(target.columns, before, after, strict=False) if old != new}


def _names(columns: Collection[TargetColumn]) -> str:
    return first_few([quote.identifier(column.name) for column in columns])


def _row(history: _History) -> str:
    target = history.target
    values = dict(zip([column.name for column in target.columns], history.after or history.before, strict=False))
    return f"row {preview.described(target, [part.column for part in target.key], values)} of {target.name}"
