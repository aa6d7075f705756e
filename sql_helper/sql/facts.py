"""What the guard knows of the catalog: the objects that a name may mean, and what each of them may run.

There is a type for each kind of object. `catalog/facts/queries.py` pairs each with the `.sql` file that fills it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sql_helper.sql import quote
from sql_helper.sql.uses import Kind, Name


class ObjectId(NamedTuple):
    kind: Kind
    oid: int


@dataclass(frozen=True)
class Fact:
    noun: str
    schema: str | None
    name: str
    leads_to: Sequence[ObjectId]
    """The objects that it may run, as far as PostgreSQL has resolved them."""

    def __str__(self) -> str:
        if self.schema is None or self.schema == "pg_catalog":
            return f"{self.noun} {self.name}"
        return f"{self.noun} {quote.qualified(self.schema, self.name)}"


@dataclass(frozen=True)
class FunctionFact(Fact):
    language: str
    body: str | None
    """Its source, where PostgreSQL keeps that as text and resolves its names only as it runs."""
    is_volatile: bool
    is_shipped: bool
    """It comes with PostgreSQL or an extension."""
    is_believed: bool
    """It is shipped, is labelled as having no effect, and cannot be handed SQL or a name."""
    has_old_strings: bool
    """It sets standard_conforming_strings off."""
    least_arguments: int | None
    most_arguments: int | None
    takes_row: bool
    search_path: str | None
    """One under which it runs, if that may differ from its caller's."""
    definer: str | None
    """The role that it runs as, if it is SECURITY DEFINER."""

    @property
    def is_compiled(self) -> bool:
        return self.language in ("c", "internal")


@dataclass(frozen=True)
class RelationFact(Fact):
    """Reading a table or a view."""

    row_type: int
    column_types: Sequence[int]
    """Those that users have made."""


@dataclass(frozen=True)
class ForeignFact(Fact):
    """Reading a foreign table, or a table that may have one among its descendants."""

    runs_program: bool


@dataclass(frozen=True)
class ChangeFact(Fact):
    """Changing a relation's rows in one way. It covers the relation's partitions and children too."""

    tables: Sequence[int]
    has_foreign_table: bool
    has_rules: bool


@dataclass(frozen=True)
class TypeFact(Fact):
    """Making a value of a user's type."""


@dataclass(frozen=True)
class OperatorOrCastFact(Fact):
    """A user's operator or cast."""

    needs_types: Sequence[int]
    """It cannot be chosen unless values of these types are at hand."""


@dataclass(frozen=True)
class BackslashFact(Fact):
    """The session has standard_conforming_strings off."""


@dataclass
class Facts:
    meanings: dict[Name, Sequence[ObjectId]] = field(default_factory=dict)
    objects: dict[ObjectId, Fact] = field(default_factory=dict)
    """Built-in types and extensions' operators and casts are left out: there is nothing in them to judge."""
    versions: dict[Name | ObjectId, str] = field(default_factory=dict)
    """For each of the above, a text that changes whenever it does."""

    def update(self, newer: "Facts") -> None:
        self.meanings.update(newer.meanings)
        self.objects.update(newer.objects)
        self.versions.update(newer.versions)
