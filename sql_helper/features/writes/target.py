"""The table that a statement changes: its columns, its key, and what this role may do to it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.catalog.files import sql_file
from sql_helper.db import records
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.sql import quote
from sql_helper.sql.clauses import Clauses
from sql_helper.sql.writes import Write


class TargetColumn(NamedTuple):
    name: str
    type: str
    category: str
    """As in pg_type."""
    varies_in_size: bool
    is_generated: bool
    is_always_identity: bool
    may_select: bool
    may_insert: bool
    may_update: bool

    @property
    def is_a_time(self) -> bool:
        return self.category == "D"

    @property
    def can_be_set(self) -> bool:
        return self.may_update and not self.is_generated and not self.is_always_identity

    def of(self, alias: str) -> str:
        return quote.qualified(alias, self.name)


class KeyColumn(NamedTuple):
    column: TargetColumn
    place: int
    """Among the table's columns."""
    operator_schema: str
    """Where the operators of its index are, which for an extension's type may be off the search path."""

    def equals(self, alias: str, value: str) -> str:
        return f"{self.column.of(alias)} OPERATOR({self.operator_schema}.=) {value}"


@dataclass(frozen=True)
class Target:
    oid: int
    name: str
    """With its schema, and quoted."""
    bare_name: str
    is_a_table: bool
    has_children: bool
    """By inheritance, which unlike partitioning lets them repeat a key."""
    has_row_security: bool
    may_select: bool
    may_delete: bool
    has_deferrable_key: bool
    verbs_with_triggers: frozenset[str]
    verbs_with_rules: frozenset[str]
    """Of INSERT and DELETE only, each of which is undone by the other."""
    columns: tuple[TargetColumn, ...]
    key: tuple[KeyColumn, ...]

    @property
    def shape(self) -> object:
        """It stays equal for as long as a row's text means the same."""
        return self.oid, [(column.name, column.type) for column in self.columns], [part.place for part in self.key]

    def lacks_a_key(self, clauses: Clauses) -> str | None:
        """Why no key tells apart the rows that this statement changes, if none does."""
        if not self.is_a_table:
            return f"{self.name} is not a table"
        if not self.key:
            return f"{self.name} has no primary key"
        if self.has_children and clauses.verb != "insert" and not clauses.table.only:
            return f"other tables inherit from {self.name}, and its key does not cover them"
        return None

    def key_is_among(self, columns: Collection[str]) -> bool:
        """Whether any part of it is."""
        return any(part.column.name in columns for part in self.key)

    def key_of(self, alias: str) -> str:
        return ", ".join(part.column.of(alias) for part in self.key)

    def same_key(self, alias: str, other_alias: str) -> str:
        return " AND ".join(part.equals(alias, part.column.of(other_alias)) for part in self.key)

    def given_keys(self, alias: str, first_parameter: int) -> tuple[str, str]:
        """A table of the keys that `as_arrays` passes, and the condition that joins `alias` to it."""
        places = range(len(self.key))
        arrays = ", ".join(f"pg_catalog.unnest(${first_parameter + place}::pg_catalog.text[])" for place in places)
        names = ", ".join(f"part_{place}" for place in places)
        conditions = [
            part.equals(alias, f"given.part_{place}::{part.column.type}") for place, part in enumerate(self.key)
        ]
        return f"ROWS FROM ({arrays}) AS given ({names})", " AND ".join(conditions)

    def as_arrays(self, keys: Collection[Sequence[str | None]]) -> list[str | None]:
        return [records.as_text([key[place] for key in keys]) for place in range(len(self.key))]

    @property
    def own_rows(self) -> str:
        """For a FROM clause."""
        return f"ONLY {self.name}" if self.has_children else self.name


class Targets:
    """Those of a script. The query rides in a flight that is going anyway."""

    def __init__(self, writes: Iterable[Write]) -> None:
        self._names = {_name(write.clauses) for write in writes if write.clauses}
        self._found: dict[str | None, Target] = {}

    def queries(self, session: Session) -> list[Query]:
        return session.as_catalog(own(sql_file(__package__, "target"), self._names)) if self._names else []

    async def look_up(self, session: Session) -> None:
        """Where there is no such flight."""
        if self._names:
            self.learn(await session.send(*self.queries(session)))

    def learn(self, answers: Sequence[Answer]) -> None:
        self._found = {record["name"]: _target(record) for answer in answers for record in answer.records}

    def __iter__(self) -> Iterator[Target]:
        return iter(self._found.values())

    def of(self, write: Write) -> Target | None:
        return self._found.get(_name(write.clauses)) if write.clauses else None


def _name(clauses: Clauses) -> str | None:
    return quote.for_lookup(clauses.table.name)


def _target(record: Record) -> Target:
    columns = tuple(TargetColumn(*facts) for facts in record["columns"])
    places = {column.name: place for place, column in enumerate(columns)}
    return Target(
        oid=record["oid"],
        name=record["qualified_name"],
        bare_name=record["bare_name"],
        is_a_table=record["kind"] in ("r", "p"),
        has_children=record["has_children"],
        has_row_security=record["has_row_security"],
        may_select=record["may_select"],
        may_delete=record["may_delete"],
        has_deferrable_key=record["has_deferrable_key"],
        verbs_with_triggers=frozenset(record["verbs_with_triggers"]),
        verbs_with_rules=frozenset(record["verbs_with_rules"]),
        columns=columns,
        key=tuple(KeyColumn(columns[places[name]], places[name], schema) for name, schema in record["key"]),
    )
