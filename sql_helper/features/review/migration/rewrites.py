"""Whether a change makes PostgreSQL write the whole table again."""

from sql_helper.db.records import Record
from sql_helper.features.review.migration.changes import Change
from sql_helper.features.review.migration.live import LiveTable
from sql_helper.sql.actions import AddColumn, AlterColumn, ChangeType, OtherAction, TableAction, type_limits
from sql_helper.sql.commands import Rebuild


def why_rewritten(change: Change, live: LiveTable) -> str | None:
    match change.command:
        case Rebuild(how="vacuum full" | "cluster" as how):
            return how.upper()
    reasons = (_by_action(action, live.columns.get(action)) for action in change.actions)
    return next(filter(None, reasons), None)


def _by_action(action: TableAction, facts: Record | None) -> str | None:
    match action:
        case AddColumn() if facts:
            return _by_new_column(action, facts)
        case ChangeType() if facts and not _keeps_its_bytes(action, facts):
            return f"{facts['old_type']} must be converted to {action.new_type}"
        case OtherAction(["set", "tablespace" | "logged" | "unlogged" | "access" as what, *_]):
            return f"SET {what.upper()}"
        case AlterColumn(words=["set", "expression", *_]):
            return "SET EXPRESSION"
    return None


def _by_new_column(column: AddColumn, facts: Record) -> str | None:
    if column.is_numbered:
        return "each row needs a number of its own"
    if column.is_stored:
        return "a stored column is computed for each row"
    if facts["volatile_function"]:
        return f"the default {facts['volatile_function']}() is volatile"
    return "each row is checked against the domain" if facts["is_checked_domain"] else None


def _keeps_its_bytes(action: ChangeType, facts: Record) -> bool:
    if not action.is_plain_cast or not (facts["same_type"] or facts["same_bytes"]):
        return False
    old_limits, new_limits = type_limits(facts["old_type"]), type_limits(action.new_type)
    if facts["old_type"].startswith(("character(", "bit(")) and old_limits != new_limits:
        return False  # these are padded to their length
    if not new_limits:
        return True
    if not facts["same_type"] or not old_limits:
        return False
    old_length, old_scale = [*old_limits, 0][:2]
    new_length, new_scale = [*new_limits, 0][:2]
    return new_length >= old_length and new_scale == old_scale
