"""Statements as types to match on. `sql/classify.py` makes them."""

from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.sql.actions import TableAction
from sql_helper.sql.reader import QualifiedName as QualifiedName


@dataclass(frozen=True)
class Select:
    """Also VALUES and TABLE."""

    ctes: tuple["RowChange", ...]
    """Those of its CTEs that change rows."""
    creates_table: bool
    """With INTO."""


@dataclass(frozen=True)
class Insert:
    target: QualifiedName
    ctes: tuple["RowChange", ...] = ()


@dataclass(frozen=True)
class Update:
    target: QualifiedName
    where: str | None
    ctes: tuple["RowChange", ...] = ()


@dataclass(frozen=True)
class Delete:
    target: QualifiedName
    where: str | None
    ctes: tuple["RowChange", ...] = ()


@dataclass(frozen=True)
class Merge:
    target: QualifiedName
    ctes: tuple["RowChange", ...] = ()


RowChange = Insert | Update | Delete | Merge


class TableReference(NamedTuple):
    name: QualifiedName
    only: bool


@dataclass(frozen=True)
class Truncate:
    tables: tuple[TableReference, ...]
    cascade: bool


@dataclass(frozen=True)
class CreateTable:
    name: QualifiedName
    is_temporary: bool
    query: Select | None
    """After AS."""


@dataclass(frozen=True)
class CreateView:
    name: QualifiedName
    is_materialized: bool


@dataclass(frozen=True)
class CreateIndex:
    table: QualifiedName
    concurrently: bool


@dataclass(frozen=True)
class CreateOnTable:
    """A trigger, a policy or a rule."""

    noun: str
    table: QualifiedName


@dataclass(frozen=True)
class CreateRoutine:
    languages: tuple[str, ...]


@dataclass(frozen=True)
class AlterTable:
    """Also ALTER VIEW, and ALTER TYPE, whose attributes are taken for columns."""

    noun: str
    name: QualifiedName
    if_exists: bool
    actions: tuple[TableAction, ...]


@dataclass(frozen=True)
class Drop:
    noun: str
    names: tuple[QualifiedName, ...]
    """Of relations or a database. For a trigger, a policy or a rule, that of its table."""
    if_exists: bool
    cascade: bool
    concurrently: bool
    targets: tuple[str, ...]
    """Each object as it was written, such as `total(int)` or `audit ON orders`."""


@dataclass(frozen=True)
class RestartSequence:
    name: QualifiedName


@dataclass(frozen=True)
class Rebuild:
    """CLUSTER, VACUUM FULL, REINDEX or REFRESH, of one relation."""

    how: str
    name: QualifiedName
    concurrently: bool = False
    with_no_data: bool = False


@dataclass(frozen=True)
class Grant:
    is_revoke: bool
    tables: tuple[QualifiedName, ...]
    schemas: tuple[str, ...]
    """After ALL TABLES IN SCHEMA."""
    roles: frozenset[str]


@dataclass(frozen=True)
class SetVariable:
    name: str
    value: str
    """Its last word, in lower case and without quotes."""
    assignment: str
    """What follows SET."""

    @property
    def moves_the_path(self) -> bool:
        return self.name in ("search_path", "schema")


@dataclass(frozen=True)
class SetConstraints:
    pass


@dataclass(frozen=True)
class Do:
    languages: tuple[str, ...]
    body: str | None
    """None if it is quoted in an unusual way."""


@dataclass(frozen=True)
class CallProcedure:
    pass


@dataclass(frozen=True)
class OtherCommand:
    """Anything that nothing here needs to look into. The verb may be no command at all."""

    verb: str
    noun: str


Command = (
    Select
    | RowChange
    | Truncate
    | CreateTable
    | CreateView
    | CreateIndex
    | CreateOnTable
    | CreateRoutine
    | AlterTable
    | Drop
    | RestartSequence
    | Rebuild
    | Grant
    | SetVariable
    | SetConstraints
    | Do
    | CallProcedure
    | OtherCommand
)


def only_queries(command: Command) -> bool:
    """Whether it only reads or changes rows, and so has a plan."""
    return isinstance(command, RowChange) or (isinstance(command, Select) and not command.creates_table)


def row_changes(command: Command) -> tuple[RowChange, ...]:
    """The command itself if it changes rows, and those of its CTEs that do."""
    if isinstance(command, CreateTable) and command.query:
        return command.query.ctes
    if isinstance(command, Select):
        return command.ctes
    if isinstance(command, RowChange):
        return command, *command.ctes
    return ()
