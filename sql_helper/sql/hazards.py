"""What a command's form alone says of it. Only the catalog can tell whether anything is really lost."""

from sql_helper.sql import commands
from sql_helper.sql.actions import (
    AlterColumn,
    ChangeType,
    DropColumn,
    OtherAction,
    RenameColumn,
    RenameTable,
    TableAction,
)
from sql_helper.sql.commands import Command, OtherCommand

_CAN_BE_RENAMED = "schema", "index", "sequence", "function", "procedure", "domain"


def may_lose_data(command: Command) -> bool:
    match command:
        case commands.Drop() | commands.Truncate() | commands.RestartSequence() | commands.Rebuild(with_no_data=True):
            return True
        case commands.AlterTable(actions=actions):
            return any(isinstance(action, DropColumn | ChangeType) or other_loss(action) for action in actions)
    return bool(without_where(command))


def other_loss(action: TableAction) -> str | None:
    """What it does, with `{}` for its table or column."""
    match action:
        case AlterColumn(words=["set", "expression", *_]):
            return "computes every value of {} anew"
        case AlterColumn(words=words) if "restart" in words or words[:2] == ("drop", "identity"):
            return "loses the place of the sequence behind {}"
        case OtherAction(["set", "unlogged"]):
            return "makes {} unlogged, so that a crash would empty it"
    return None


def without_where(command: Command) -> list[commands.Update | commands.Delete]:
    changes = commands.row_changes(command)
    return [change for change in changes if isinstance(change, commands.Update | commands.Delete) and not change.where]


def rearranges(command: Command) -> bool:
    """Whether a later statement's names may then stand for other data."""
    match command:
        case commands.AlterTable(actions=actions):
            return any(map(_rearranges, actions))
        case OtherCommand("alter", noun):
            return noun in _CAN_BE_RENAMED
    return False


def _rearranges(action: TableAction) -> bool:
    match action:
        case OtherAction(["set", "schema", *_] | ["attach" | "detach" | "inherit", *_] | ["no", "inherit", *_]):
            return True
    return isinstance(action, RenameTable | RenameColumn)
