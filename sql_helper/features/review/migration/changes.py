"""Which relations a DDL statement changes, and under which lock."""

from dataclasses import dataclass
from enum import Enum

from sql_helper.sql import commands, quote
from sql_helper.sql.actions import AddConstraint, AlterColumn, OtherAction, TableAction
from sql_helper.sql.commands import Command, QualifiedName
from sql_helper.sql.statement import Statement


class Lock(Enum):
    """From the weakest, with what each blocks."""

    SHARE_UPDATE_EXCLUSIVE = "blocks neither reads nor writes"
    SHARE = "blocks writes"
    SHARE_ROW_EXCLUSIVE = "blocks writes and other DDL"
    EXCLUSIVE = "blocks all but reads"
    ACCESS_EXCLUSIVE = "blocks reads and writes"

    def __str__(self) -> str:
        return f"{self.name.replace('_', ' ')} lock ({self.value})"


@dataclass(frozen=True, eq=False)
class Change:
    statement: Statement
    command: Command
    name: QualifiedName
    lock: Lock | None
    """None for a relation that the statement creates."""

    @property
    def actions(self) -> tuple[TableAction, ...]:
        match self.command:
            case commands.AlterTable(noun="table", actions=actions):
                return actions
        return ()

    @property
    def written_name(self) -> str:
        return quote.dotted(self.name[-2:])

    @property
    def names_an_index(self) -> bool:
        match self.command:
            case commands.Drop(noun="index") | commands.Rebuild(how="reindex index"):
                return True
        return False

    @property
    def drops_a_relation(self) -> bool:
        return isinstance(self.command, commands.Drop) and self.command.noun in ("table", "view", "materialized view")

    @property
    def is_optional(self) -> bool:
        """It has IF EXISTS."""
        return isinstance(self.command, commands.Drop | commands.AlterTable) and self.command.if_exists


def changes_of(statement: Statement, command: Command) -> list[Change]:
    names, lock = _names_and_lock(command)
    return [Change(statement, command, name, lock) for name in names if name]


def _names_and_lock(command: Command) -> tuple[tuple[QualifiedName, ...], Lock | None]:
    match command:
        case commands.CreateTable(name=name) | commands.CreateView(name=name):
            return (name,), None
        case commands.CreateIndex(table, concurrently):
            return (table,), Lock.SHARE_UPDATE_EXCLUSIVE if concurrently else Lock.SHARE
        case commands.CreateOnTable("trigger", table):
            return (table,), Lock.SHARE_ROW_EXCLUSIVE
        case commands.CreateOnTable(_, table):
            return (table,), Lock.ACCESS_EXCLUSIVE
        case commands.AlterTable("table", name, actions=actions) if actions:
            return (name,), max(map(_lock_for, actions), key=list(Lock).index)
        case commands.AlterTable("view" | "materialized view", name):
            return (name,), Lock.ACCESS_EXCLUSIVE
        case commands.Drop(noun, names, concurrently=concurrently) if noun != "database":
            return names, Lock.SHARE_UPDATE_EXCLUSIVE if concurrently else Lock.ACCESS_EXCLUSIVE
        case commands.Truncate(tables):
            return tuple(table.name for table in tables), Lock.ACCESS_EXCLUSIVE
        case commands.Rebuild("reindex table" | "reindex index", name, concurrently):
            return (name,), Lock.SHARE_UPDATE_EXCLUSIVE if concurrently else Lock.SHARE
        case commands.Rebuild(_, name, concurrently):
            return (name,), Lock.EXCLUSIVE if concurrently else Lock.ACCESS_EXCLUSIVE
    return (), None


def _lock_for(action: TableAction) -> Lock:
    match action:
        case OtherAction(["validate" | "cluster" | "attach", *_]) | OtherAction([*_, "concurrently"]):
            return Lock.SHARE_UPDATE_EXCLUSIVE
        case OtherAction(["set" | "reset", "(", *_]) | AlterColumn(words=["set", "statistics", *_]):
            return Lock.SHARE_UPDATE_EXCLUSIVE
        case AddConstraint(kind="foreign"):
            return Lock.SHARE_ROW_EXCLUSIVE
        case OtherAction(["enable" | "disable", *words]) if "trigger" in words[:2]:
            return Lock.SHARE_ROW_EXCLUSIVE
    return Lock.ACCESS_EXCLUSIVE
