"""Decides whether a write that has just committed can be taken back, and says so."""

from sql_helper.errors import Error
from sql_helper.features.writes.changes.record import Record, RecordedStatement
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.script import Script
from sql_helper.features.writes.undo.store import NotUndoable, Owner, Undoable, UndoStore
from sql_helper.text.wording import first_few, one_line, shorten

_LONGEST_SQL = 3000
_LONGEST_PARAMETER = 100
_MOST_PARAMETERS = 20
_OFFER = "undo_write with this key can take it back, for an hour after it committed"
_OPPOSITES = {"insert": "delete", "delete": "insert"}


async def make(request: Request, script: Script) -> None:
    """Takes over the script's record, if that will serve."""
    if not script.tally.touched:
        # The ledger's owner may have freed this key since an earlier write used it.
        request.call.database.memory(UndoStore).forget(_owner(request))
        return
    why_not = _why_not(script)
    if why_not:
        decline(request, why_not)
        return
    try:
        await script.recorder.record.put_away()
    except Error as error:
        decline(request, error.message)
        return
    params = [value and shorten(value, _LONGEST_PARAMETER) for value in request.params[:_MOST_PARAMETERS]]
    _keep(request, Undoable(script.recorder.hand_over(), shorten(request.sql, _LONGEST_SQL), params))


def decline(request: Request, why: str) -> None:
    _keep(request, NotUndoable(one_line(why, 300)))


def status(request: Request) -> list[str]:
    """No line for a write that changed no rows, or that this process knows nothing of."""
    match request.call.database.memory(UndoStore).find(_owner(request)):
        case Undoable(record):
            return [_OFFER + _proviso(record)]
        case NotUndoable(why):
            return [f"it cannot be undone: {why}"]
    return []


def _proviso(record: Record) -> str:
    """Only the undo itself will show what a trigger does that the write did not fire."""
    for statement in record.statements:
        opposite = _OPPOSITES.get(statement.verb, "")
        if statement.rows and opposite in statement.target.verbs_with_triggers:
            table = one_line(statement.target.name, 150)
            return f", unless a trigger on {opposite.upper()} of {table} does more than check or stamp the row"
    return ""


def _owner(request: Request) -> Owner:
    return Owner(request.call.person, request.key)


def _keep(request: Request, write: Undoable | NotUndoable) -> None:
    request.call.database.memory(UndoStore).keep(_owner(request), write)


def _why_not(script: Script) -> str | None:
    recorder, tally = script.recorder, script.tally
    if recorder.gaps:
        return recorder.gaps[min(recorder.gaps)]
    if tally.emptied or not recorder.record.statements:
        return "only what an INSERT, an UPDATE or a DELETE does itself can be taken back"
    if tally.has_indirect_changes:
        tables = list(dict.fromkeys(name for name, _ in tally.by_table))
        return f"cascades, triggers or functions made further changes; it touched {first_few(tables)}"
    if not recorder.has_changed_a_value:
        return "no value was changed, so there is nothing to restore"
    obstacles = (_obstacle(statement) for statement in recorder.record.statements if statement.rows)
    return next(filter(None, obstacles), None)


def _obstacle(statement: RecordedStatement) -> str | None:
    """What would stop the statement that reverses this one."""
    target = statement.target
    stored = [column for column in target.columns if not column.is_generated]
    if statement.verb == "insert" and not target.may_delete:
        return f"this role may not delete from {target.name}"
    if statement.verb == "delete" and not all(column.may_insert for column in stored):
        return f"this role may not insert whole rows into {target.name}"
    opposite = _OPPOSITES.get(statement.verb, "")
    if opposite in target.verbs_with_rules:
        return f"a rule would rewrite the {opposite.upper()} that takes it back"
    if any(column.is_always_identity and column.name in statement.assigned for column in stored):
        return "it gave a new value to a column that is GENERATED ALWAYS AS IDENTITY"
    return None
