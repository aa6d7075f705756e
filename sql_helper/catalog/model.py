"""The schema as one role sees it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sql_helper.caching import cached
from sql_helper.sql import quote
from sql_helper.text import private

_KINDS = {"r": "table", "p": "partitioned table", "v": "view", "m": "materialized view", "f": "foreign table"}
_SHORT_TYPES = [
    (r"^character varying", "varchar"),
    (r"^character\b", "char"),
    (r"^(timestamp|time)(\(\d\))? with time zone", r"\1tz\2"),
    (r" without time zone", ""),
    (r"^integer\b", "int"),
    (r"^boolean\b", "bool"),
    (r"^double precision", "float8"),
]


class TableColumn(NamedTuple):
    name: str
    type: str
    not_null: bool
    comment: str | None

    @property
    def element_type(self) -> str:
        """Its type, or for an array that of its elements."""
        return self.type.removesuffix("[]")


@dataclass(eq=False, slots=True)
class Relation:
    oid: int
    schema: str
    name: str
    relkind: str
    on_search_path: bool
    internal: bool
    """Part of PostgreSQL or of an extension."""
    columns: Sequence[TableColumn]
    comment: str | None = None
    own_rows: int | None = None
    primary_key: tuple[str, ...] = ()
    unique_keys: list[tuple[str, ...]] = field(default_factory=list)
    """The primary key too."""
    parent: "Relation | None" = None
    children: list["Relation"] = field(default_factory=list)
    references: list["ForeignKey"] = field(default_factory=list)
    referenced_by: list["ForeignKey"] = field(default_factory=list)

    renamed_secrets: frozenset[str] = frozenset()
    """In a view, the columns that may be made of secrets."""
    renamed_personal: frozenset[str] = frozenset()
    reads_hidden_columns: bool = False
    """It is a view of something that the role may not read by itself."""

    def __str__(self) -> str:
        """As it must be written in SQL."""
        return quote.identifier(self.name) if self.on_search_path else quote.qualified(self.schema, self.name)

    def __repr__(self) -> str:
        return f"<{self.kind} {self}>"

    @property
    def kind(self) -> str:
        return _KINDS[self.relkind]

    @property
    def root(self) -> "Relation":
        return self.parent.root if self.parent else self

    @property
    def rows(self) -> int | None:
        """The planner's estimate, with partitions. None until the table has been analysed."""
        known = [member.own_rows for member in self.family() if member.own_rows is not None]
        return sum(known) if known else None

    @property
    def referring_columns(self) -> set[str]:
        """The columns of its foreign keys."""
        return {name for key in self.references for name in key.columns}

    def family(self) -> Iterator["Relation"]:
        yield self
        for child in self.children:
            yield from child.family()

    def column(self, name: str) -> TableColumn | None:
        return next((column for column in self.columns if column.name == name), None)

    def is_secret(self, column: str) -> bool:
        return column in self.renamed_secrets or private.is_secret(self.name, column)

    def is_private(self, column: str) -> bool:
        if self.is_secret(column) or column in self.renamed_personal or private.is_personal(self.name, column):
            return True
        return private.holds_anything(column, (other.name for other in self.columns))

    def is_unique(self, columns: Sequence[str]) -> bool:
        return any(set(columns).issuperset(key) for key in self.unique_keys)


class ForeignKey(NamedTuple):
    source: Relation
    columns: tuple[str, ...]
    target: Relation
    target_columns: tuple[str, ...]
    oid: int | None
    """None for a guess."""

    @property
    def is_nullable(self) -> bool:
        return any(not column.not_null for column in self.source.columns if column.name in self.columns)


class Function(NamedTuple):
    schema: str
    name: str
    on_search_path: bool
    internal: bool
    arguments: str
    result: str
    comment: str | None
    oid: int

    def __str__(self) -> str:
        name = quote.qualified(self.schema, self.name)
        # Some built-in functions have key words for names, which need no quotes in a call.
        if self.on_search_path:
            name = self.name if self.schema == "pg_catalog" else quote.identifier(self.name)
        return f"{name}({self.arguments})"


@cached(most=4096)
def short_type(name: str) -> str:
    """The shorter of SQL's spellings."""
    for pattern, replacement in _SHORT_TYPES:
        name = re.sub(pattern, replacement, name)
    return name
