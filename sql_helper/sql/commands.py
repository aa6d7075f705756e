"""Statements as types to match on. `sql/classify.py` makes them."""

from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.sql.actions import TableAction
from sql_helper.sql.definitions import Bound, ColumnDefinition, Constraint, Keys, TypeName
from sql_helper.sql.expressions import NO_EXPRESSION, Expression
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


class Like(NamedTuple):
    table: QualifiedName
    copies_indexes: bool
    copies_checks: bool


@dataclass(frozen=True)
class TableDefinition:
    columns: tuple[ColumnDefinition, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    likes: tuple[Like, ...] = ()
    parents: tuple[QualifiedName, ...] = ()
    bound: Bound | None = None
    """If it is a partition of its one parent."""
    partition_key: Keys | None = None
    of_type: QualifiedName = ()


@dataclass(frozen=True)
class CreateTable:
    name: QualifiedName
    is_temporary: bool
    query: Select | None
    """After AS."""
    if_not_exists: bool = False
    is_unlogged: bool = False
    definition: TableDefinition = TableDefinition()
    source: Expression = NO_EXPRESSION
    """Whatever follows AS."""


@dataclass(frozen=True)
class CreateView:
    name: QualifiedName
    is_materialized: bool
    is_temporary: bool
    or_replace: bool
    if_not_exists: bool
    source: Expression
    with_no_data: bool


@dataclass(frozen=True)
class CreateIndex:
    table: TableReference
    concurrently: bool
    name: str | None
    if_not_exists: bool
    is_unique: bool
    keys: Keys
    included: tuple[str, ...]
    condition: Expression
    text: str
    """What follows the table's name."""
    method: str


@dataclass(frozen=True)
class CreateOnTable:
    """A trigger, a policy or a rule."""

    noun: str
    table: QualifiedName
    name: str
    or_replace: bool
    text: Expression
    """What follows its name."""
    is_for_each_row: bool
    function: QualifiedName
    columns: tuple[str, ...]
    """After UPDATE OF."""


class Signature(NamedTuple):
    name: QualifiedName
    arguments: tuple[TypeName, ...] | None
    """Those that go in. None if it has no brackets."""


@dataclass(frozen=True)
class CreateRoutine:
    languages: tuple[str, ...]
    signature: Signature
    or_replace: bool
    volatility: str
    body: str | None
    """Where it is a string, which PostgreSQL's parser passes over."""
    text: Expression
    """What follows its arguments."""


@dataclass(frozen=True)
class AlterTable:
    """Also ALTER VIEW, and ALTER TYPE, whose attributes are taken for columns."""

    noun: str
    name: QualifiedName
    if_exists: bool
    actions: tuple[TableAction, ...]
    only: bool
    texts: tuple[str, ...]
    """Each action as it was written."""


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
    signatures: tuple[Signature, ...]
    """Each object's own name, with a function's arguments."""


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
    values: tuple[str, ...] = ()
    """Each item of its list. There are none for DEFAULT."""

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
