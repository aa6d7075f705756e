"""The objects of a schema, as a script finds them and then changes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sql_helper.sql import quote
from sql_helper.sql.definitions import Bound

RELATIONS = "table", "view", "materialized view", "foreign table", "sequence"
INDEXED_CONSTRAINTS = "primary key", "unique constraint", "exclusion constraint"
CONSTRAINTS = "check", "foreign key", "not-null constraint", *INDEXED_CONSTRAINTS
INDEXES = "index", *INDEXED_CONSTRAINTS
# How the name ends that PostgreSQL makes up for each kind.
NAME_SUFFIXES = {
    "index": "idx",
    "primary key": "pkey",
    "unique constraint": "key",
    "exclusion constraint": "excl",
    "foreign key": "fkey",
    "check": "check",
    "not-null constraint": "not_null",
}
# Values of typcategory in pg_type.
COMPOSITE, ENUM, PSEUDO, RANGE, STRING, USER_DEFINED = "C", "E", "P", "R", "S", "U"
_USUAL_NAMES = {"int2": "smallint", "int4": "int", "int8": "bigint", "bpchar": "char", "bool": "boolean"}


@dataclass(eq=False, repr=False)
class Object:
    kind: str
    name: str
    schema: str = ""
    dependents: dict["Object", set[str]] = field(default_factory=dict)
    """What cannot exist without it, each with the columns of it that it uses."""
    needs: list["Object"] = field(default_factory=list)
    has_guessed_needs: bool = False
    """They were read from the script's words, and not from the catalog."""
    is_new: bool = True
    """The transaction under way made it, so nobody else knows of it."""
    is_dropped: bool = False
    is_owned: bool = True
    """By the connected role, or one whose privileges it has."""

    def __str__(self) -> str:
        return quote.identifier(self.name)

    @property
    def title(self) -> str:
        return f"{self.kind} {self}"

    def depend_on(self, other: "Object", *columns: str) -> None:
        if self not in other.dependents:
            self.needs.append(other)
        other.dependents.setdefault(self, set()).update(columns)

    def forget_needs(self) -> None:
        for other in self.needs:
            other.dependents.pop(self, None)
        self.needs = []


@dataclass(eq=False, repr=False)
class DataType(Object):
    category: str = USER_DEFINED
    base: "ColumnType | None" = None
    """The type under a domain."""
    checks: dict[str, bool] = field(default_factory=dict)
    """A domain's checks by name, each with whether it is valid."""
    is_not_null: bool = False
    default_calls: list[str] | None = None
    """None if a domain has no default."""
    labels: list[str] = field(default_factory=list)
    is_toastable: bool = True
    """Its values can be compressed, or stored out of line."""

    @property
    def is_enum(self) -> bool:
        return self.category == ENUM

    @property
    def domains(self) -> Iterator["DataType"]:
        """Itself and those that it is built on, if it is one."""
        if self.base:
            yield self
            if not self.base.is_array:
                yield from self.base.type.domains


class ColumnType(NamedTuple):
    type: DataType
    limits: tuple[int, ...] = ()
    is_array: bool = False
    qualifier: str = ""

    @property
    def domains(self) -> list[DataType]:
        return [] if self.is_array else list(self.type.domains)

    @property
    def stored(self) -> "ColumnType":
        """What is under its domains."""
        return self.type.base.stored if self.type.base and not self.is_array else self

    @property
    def scale(self) -> int:
        """How many digits a numeric has after the point."""
        return self.limits[1] if len(self.limits) > 1 else 0

    @property
    def is_text(self) -> bool:
        return self.type.category == STRING and not self.is_array

    @property
    def is_checked(self) -> bool:
        return any(domain.checks or domain.is_not_null for domain in self.domains)

    def __str__(self) -> str:
        limits = f"({', '.join(map(str, self.limits))})" if self.limits else ""
        name = _USUAL_NAMES.get(self.type.name, self.type.name) + limits
        return f"{name}[]" if self.is_array else name


UNKNOWN_TYPE = ColumnType(DataType("type", "unknown"))


class EventTrigger(NamedTuple):
    name: str
    event: str
    tags: list[str]
    """Empty if it fires for every command."""


class ValueStatistics(NamedTuple):
    null_share: float
    distinct: float
    """As n_distinct in pg_stats: a count, or if negative a share of the rows."""
    longest: int = 0
    samples: tuple[str, ...] = ()

    @property
    def is_all_different(self) -> bool:
        return self.distinct == -1

    def distinct_among(self, rows: int) -> float:
        return self.distinct if self.distinct > 0 else -self.distinct * rows


@dataclass(eq=False, repr=False, kw_only=True)
class Column(Object):
    table: "Relation"
    type: ColumnType = UNKNOWN_TYPE
    collation: str | None = None
    """None for that of its type."""
    is_not_null: bool = False
    generated: str = ""
    """identity, stored or virtual."""
    is_local: bool = True
    """It is not there only by inheritance."""
    statistics: ValueStatistics | None = None

    def __str__(self) -> str:
        return f"{self.table}.{quote.identifier(self.name)}"

    @property
    def is_inherited(self) -> bool:
        return any(self.name in parent.columns for parent in self.table.parents)

    @property
    def sequences(self) -> list["Relation"]:
        return [sequence for sequence, name in self.table.sequences.items() if name == self.name]

    @property
    def default(self) -> "TablePart | None":
        return next((part for part in self.table.parts_of("default") if part.name == self.name), None)


@dataclass(eq=False, repr=False, kw_only=True)
class TablePart(Object):
    """An index, a constraint, a trigger, a policy, a rule, statistics, or a column's default."""

    table: "Relation"
    keys: list[str] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)
    """All that it is on, so that it goes when one of them does. For a trigger, its arguments."""
    is_valid: bool = True
    is_unique: bool = False
    is_plain: bool = True
    """An index with no expression and no WHERE."""
    is_inheritable: bool = True
    is_deferred: bool = False
    comparisons: list[tuple[str, str, float]] = field(default_factory=list)
    """The columns that a new check compares with a number."""
    not_null: set[str] = field(default_factory=set)
    """The columns in which a check allows no NULL."""
    target: "Relation | None" = None
    parent: "TablePart | None" = None
    copies: list["TablePart"] = field(default_factory=list)
    """On the table's partitions or children."""

    @property
    def title(self) -> str:
        if self.kind == "default":
            return f"the default or expression of {self.table}.{self}"
        return f"{self.kind} {self} on {self.table}"

    def family(self) -> Iterator["TablePart"]:
        yield self
        for copy in self.copies:
            if not copy.is_dropped and copy.parent is self:
                yield from copy.family()


@dataclass(eq=False, repr=False)
class Routine(Object):
    arguments: tuple[tuple[DataType, bool], ...] = ()
    """Each type, with whether it is an array."""
    volatility: str = "volatile"
    language: str = ""
    body: str = ""


@dataclass(eq=False, repr=False)
class Relation(Object):
    """A table, a view, a materialized view, a foreign table, a sequence or a composite type."""

    label: str = ""
    """What it was called before the script, or when that made it."""
    columns: dict[str, Column] = field(default_factory=dict)
    has_unknown_columns: bool = False
    parts: list[TablePart] = field(default_factory=list)
    parents: list["Relation"] = field(default_factory=list)
    children: dict["Relation", None] = field(default_factory=dict)
    partition_key: list[str] | None = None
    """An empty string stands for an expression."""
    bound: Bound | None = None
    default_partition: "Relation | None" = None
    sequences: dict["Relation", str] = field(default_factory=dict)
    """Those that it owns, each with its column."""
    owner: "Relation | None" = None
    """The table that owns a sequence."""
    is_narrow: bool = False
    """A sequence that ends within the range of an int."""
    new_partitions: int = 0
    row_type: DataType | None = None
    is_typed: bool = False
    own_rows: int | None = 0
    own_bytes: int = 0
    is_unlogged: bool = False
    is_populated: bool = True
    tablespace: str = ""
    access_method: str = "heap"
    open_to: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    """The privileges on it that the connected role lacks."""
    has_row_security: bool = False
    is_live: bool = False
    """It is there before the script."""

    def __str__(self) -> str:
        return self.label

    @property
    def sql_name(self) -> str:
        """As a fix must write it at this point of the script, under any search path."""
        return quote.qualified(self.schema, self.name)

    @property
    def is_partitioned(self) -> bool:
        return self.partition_key is not None

    @property
    def is_for_rows(self) -> bool:
        return self.kind not in ("sequence", "composite type")

    @property
    def has_storage(self) -> bool:
        return self.kind in ("table", "materialized view") and not self.is_partitioned

    @property
    def rows(self) -> int | None:
        """With its partitions and children. None if it was never analysed."""
        counts = [member.own_rows for member in self.family() if member.has_storage]
        known = [count for count in counts if count is not None]
        return sum(known) if known or not counts else None

    def family(self, *, only: bool = False) -> list["Relation"]:
        """Itself first, then whatever inherits from it."""
        if only:
            return [self]
        members = {self: None}
        for child in self.children:
            members.update(dict.fromkeys(child.family()))
        return list(members)

    def with_partitions(self) -> list["Relation"]:
        return self.family(only=not self.is_partitioned)

    def partitioned_ancestors(self) -> list["Relation"]:
        if not self.bound or not self.parents:
            return []
        parent = self.parents[0]
        return [parent, *parent.partitioned_ancestors()]

    def parts_of(self, *kinds: str) -> list[TablePart]:
        return [part for part in self.parts if part.kind in kinds]

    def part(self, name: str, *kinds: str) -> TablePart | None:
        return next((part for part in self.parts if part.name == name and part.kind in kinds), None)

    def incoming_keys(self) -> list[TablePart]:
        """The foreign keys that refer to it, or to a table of which it is a partition."""
        users = (user for table in (self, *self.partitioned_ancestors()) for user in table.dependents)
        return [user for user in users if isinstance(user, TablePart) and user.target]

    def add_column(self, name: str, column_type: ColumnType) -> Column:
        column = self.columns[name] = Column("column", name, table=self, type=column_type)
        column.depend_on(column_type.type)
        return column

    def rename_column(self, old: str, new: str) -> None:
        def renamed(names: Iterable[str]) -> list[str]:
            return [new if name == old else name for name in names]

        self.columns[old].name = new
        self.columns = {column.name: column for column in self.columns.values()}
        self.sequences = dict(zip(self.sequences, renamed(self.sequences.values()), strict=True))
        self.dependents = {user: set(renamed(columns)) for user, columns in self.dependents.items()}
        if self.partition_key:
            self.partition_key = renamed(self.partition_key)
        for part in self.parts:
            if part.kind == "default" and part.name == old:
                part.name = new
            if part.kind != "trigger":
                part.keys, part.columns = renamed(part.keys), set(renamed(part.columns))
                part.not_null = set(renamed(part.not_null))

    def leave(self, parent: "Relation") -> None:
        del parent.children[self]
        self.parents.remove(parent)
        self.bound = None
        if parent.default_partition is self:
            parent.default_partition = None
        for part in self.parts:
            if part.parent and part.parent.table is parent:
                part.parent = None
        for column in self.columns.values():
            if not column.is_inherited:
                column.is_local = True

    def add_part(self, kind: str, name: str) -> TablePart:
        self.parts.append(TablePart(kind, name, self.schema, table=self))
        return self.parts[-1]
