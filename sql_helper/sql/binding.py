"""How a statement's values go to PostgreSQL: beside its text, for PostgreSQL to type from their context.

Where it cannot, as in `$1 IS NULL` or `name = $1 OR id = $1`, `Binding.after` gives another way to try. Then each
use of a value is typed on its own, as a quoted literal in its place would be. A list goes as jsonb first, and
where that does not fit, as whatever does.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql import parameters
from sql_helper.sql.keywords import words
from sql_helper.sql.lists import ListValue, how_to_use
from sql_helper.sql.parameters import Placeholder
from sql_helper.sql.splice import Edit, Spliced, check_size, splice, with_literals
from sql_helper.sql.statement import Statement
from sql_helper.sql.surroundings import Surroundings, word_before

# The oids of types. With 0, PostgreSQL infers one.
_INFERRED, _TEXT, _JSONB = 0, 25, 3802
_MOST_PARAMETERS = 65_535
_MOST_TRIES = 20

# `IN $1` and `date $1` are not SQL, but their meaning is plain, so they become `IN ($1)` and a cast.
_BEFORE_BRACKETS = words("in any all some values")
_TYPES_OF_LITERALS = words("""
    date time timetz timestamp timestamptz interval uuid json jsonb jsonpath xml text varchar bytea bool int2 int4 int8
    numeric float4 float8 money inet cidr macaddr point box polygon circle tsvector tsquery regclass int4range
    int8range numrange daterange tsrange tstzrange
""")

_NO_TYPE = SqlState.INDETERMINATE_DATATYPE, SqlState.AMBIGUOUS_PARAMETER
_CLASHING_TYPES = (
    SqlState.UNDEFINED_FUNCTION,
    SqlState.AMBIGUOUS_FUNCTION,
    SqlState.DATATYPE_MISMATCH,
    SqlState.CANNOT_COERCE,
)
_NOT_THE_SAME_EXPRESSION = SqlState.GROUPING_ERROR, SqlState.INVALID_COLUMN_REFERENCE
_READS_JSON_TEXT = re.compile(r"\b(vector|halfvec|json)(\b|_)")
_MEETS_AN_ARRAY = re.compile(r"(?!function).*\[\]")
_BAD_VALUE = re.compile(r"[^\n$]*\$(\d+)( = '.*)?", re.DOTALL)


class Sharing(IntEnum):
    """Which placeholders are one parameter, and so have one type. They are tried in this order."""

    BY_NUMBER = auto()
    NONE = auto()
    BY_EXPRESSION = auto()
    """`GROUP BY f($2)` groups `f($1)` only if they are one parameter."""


class OwnValue(str):
    """One that we supply and use once, so that the bound on a caller's values does not apply to it."""


class _Retyped(NamedTuple):
    text: str
    type: int


@dataclass(frozen=True)
class Binding:
    statement: Statement
    placeholders: tuple[Placeholder, ...] = ()
    """One for each use of a value, and numbered by that value."""
    sharing: Sharing = Sharing.BY_NUMBER
    as_text: frozenset[Placeholder] = frozenset()
    retyped_lists: tuple[tuple[int, _Retyped], ...] = ()
    """Each list that did not fit as jsonb, by its number."""
    has_literals: bool = False
    addition: Edit | None = None
    """Text of ours that goes into the statement."""
    tries: int = 1

    @property
    def sql(self) -> str:
        return self._spliced.text if self.statement.params or self.addition else self.statement.text

    @property
    def values(self) -> list[str | None]:
        if not self.placeholders:
            return []
        values = [self._value(uses[0]) for uses in self._parameters]
        check_size(sum(len(value) for value in values if value and not isinstance(value, OwnValue)))
        if len(values) > _MOST_PARAMETERS:
            raise Error(Code.TOO_LARGE, f"a statement takes {_MOST_PARAMETERS:,} values", next_step="Pass an array.")
        return values

    @property
    def types(self) -> list[int]:
        if not self.as_text and not self._lists and not self.retyped_lists:
            return []
        return [self._type(uses[0]) for uses in self._parameters]

    def after(self, error: Error) -> "Binding | None":
        """Another way to bind, for an error that PostgreSQL gave as it parsed `sql`. None if none would help."""
        if not self.placeholders or self.tries >= _MOST_TRIES:
            return None
        other = self
        if error.sqlstate in _CLASHING_TYPES and self._lists and "jsonb" in error.message:
            other = self._with_a_list_retyped(error)
        elif error.sqlstate in _CLASHING_TYPES and self.retyped_lists and "[]" in error.message:
            error.hint, error.next_step = None, how_to_use(f"${self.retyped_lists[-1][0]}")
        elif error.sqlstate in _NO_TYPE:
            other = self._with_a_type(error)
        elif error.sqlstate in _CLASHING_TYPES and len(self._parameters) < len(self.placeholders):
            other = self.parted()
        elif error.sqlstate in _NOT_THE_SAME_EXPRESSION:
            other = replace(self.parted(), sharing=Sharing.BY_EXPRESSION)
        return None if other == self else replace(other, tries=self.tries + 1)

    def locate(self, error: Error) -> Error:
        """Turns the position of an error about `sql` into one in the caller's own text."""
        bad_value = _BAD_VALUE.fullmatch(error.context or "")
        if error.position is not None:
            error.position = self._spliced.original_position(error.position)
        elif bad_value and 0 < int(bad_value[1]) <= len(self._parameters):
            error.position = self._position(self._parameters[int(bad_value[1]) - 1][0])
            error.context = None  # it has our number for the parameter, which may not be the caller's
        return error

    def parted(self) -> "Binding":
        """With a parameter for each use. All that plainly lack a type get one now, since each try is a round trip."""
        untyped = filter(Surroundings(self.statement).give_no_type, self.placeholders)
        return replace(self, sharing=max(self.sharing, Sharing.NONE), as_text=self.as_text.union(untyped))

    def _value(self, use: Placeholder) -> str | None:
        retyped = dict(self.retyped_lists).get(use.number) if self.retyped_lists else None
        return retyped.text if retyped else self.statement.params[use.number - 1]

    def _type(self, use: Placeholder) -> int:
        if use in self._lists:
            return _JSONB
        retyped = dict(self.retyped_lists).get(use.number)
        if retyped:
            return retyped.type
        return _TEXT if use in self.as_text else _INFERRED

    @cached_property
    def _lists(self) -> dict[Placeholder, ListValue]:
        """Those that go as jsonb."""
        values = {use: self._value(use) for use in self.placeholders}
        return {use: value for use, value in values.items() if isinstance(value, ListValue)}

    def _with_a_list_retyped(self, error: Error) -> "Binding":
        position = self._spliced.original_position(error.position or 0)
        nearest = min(self._lists, key=lambda use: abs(self._position(use) - position))
        value = self._lists[nearest]
        if _READS_JSON_TEXT.search(error.message):
            retyped = _Retyped(str(value), _INFERRED)
        elif _MEETS_AN_ARRAY.match(error.message):
            retyped = _Retyped(value.as_array, _INFERRED)
        else:
            # Left to infer, PostgreSQL would take it for one text, and give a wrong answer in place of an error.
            retyped = _Retyped(value.as_array, value.array_type)
        return replace(self, retyped_lists=(*self.retyped_lists, (nearest.number, retyped)))

    def _with_a_type(self, error: Error) -> "Binding":
        if self.sharing is Sharing.BY_NUMBER:
            return self.parted()
        named = re.search(r"\$(\d+)", error.message)
        if not named:
            return self
        untyped = self._parameters[int(named[1]) - 1]
        return replace(self, as_text=self.as_text.union(untyped))

    @cached_property
    def _parameters(self) -> list[list[Placeholder]]:
        """The uses of each parameter that PostgreSQL is given. It allows no gap in their numbers."""
        if self.sharing is Sharing.NONE:
            return [[use] for use in self.placeholders]
        by_key: dict[Hashable, list[Placeholder]] = {}
        key = Surroundings(self.statement).expression if self.sharing is Sharing.BY_EXPRESSION else _number
        for use in sorted(self.placeholders):
            by_key.setdefault(key(use), []).append(use)
        return list(by_key.values())

    @cached_property
    def _spliced(self) -> Spliced:
        if self.has_literals:
            return with_literals(self.statement)
        edits = [self._edit(use, number) for number, uses in enumerate(self._parameters, 1) for use in uses]
        if self.addition:
            edits.append(self.addition)
        return splice(self.statement, sorted(edits))

    def _edit(self, use: Placeholder, number: int) -> Edit:
        token = self.statement.tokens[use.place]
        word = word_before(self.statement, use)
        if word and word.key in _BEFORE_BRACKETS:
            return Edit(token.start, token.end, f"(${number})")
        if word and word.key in _TYPES_OF_LITERALS:
            return Edit(word.start, token.end, f"CAST(${number} AS pg_catalog.{word.key})")
        return Edit(token.start, token.end, f"${number}")

    def _position(self, use: Placeholder) -> int:
        return self.statement.tokens[use.place].start - self.statement.start


def bind(statement: Statement) -> Binding:
    """The first way to try. Placeholders stay as they are if the call gave no values."""
    if not statement.params:
        return Binding(statement)
    binding = Binding(statement, tuple(parameters.placeholders(statement)))
    # Under EXPLAIN, PostgreSQL lets a parameter with no type pass, and then plans without its value.
    if statement.tokens[0].key == "explain":
        parted = binding.parted()
        return parted if parted.as_text else binding
    return binding


def bind_as_literals(statement: Statement) -> Binding:
    return Binding(statement, has_literals=True)


def _number(placeholder: Placeholder) -> Hashable:
    return placeholder.number
