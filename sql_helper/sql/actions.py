"""The comma-separated parts of ALTER TABLE, as types to match on."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sql_helper.sql.keywords import RESERVED, words
from sql_helper.sql.reader import Reader

_SERIAL_TYPES = words("smallserial serial bigserial serial2 serial4 serial8")
_CONSTRAINT_STARTS = words("constraint check unique primary foreign exclude not")


@dataclass(frozen=True)
class AddColumn:
    column: str
    if_not_exists: bool
    type_name: str
    """Without its schema."""
    is_numbered: bool
    """Serial or identity."""
    is_stored: bool
    is_not_null: bool
    is_filled: bool
    """By a default, a sequence or an expression."""
    default_calls: tuple[str, ...]


@dataclass(frozen=True)
class DropColumn:
    column: str
    if_exists: bool
    cascade: bool


@dataclass(frozen=True)
class RenameColumn:
    column: str
    new_name: str


@dataclass(frozen=True)
class ChangeType:
    column: str
    new_type: str
    has_using: bool
    is_plain_cast: bool
    """USING, if it is there, is just the column or its cast to the new type."""


@dataclass(frozen=True)
class SetNotNull:
    column: str


@dataclass(frozen=True)
class AlterColumn:
    """In any other way."""

    column: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class AddConstraint:
    name: str | None
    kind: str
    """Its first word."""
    definition: str
    columns: str
    """What its first brackets hold."""


@dataclass(frozen=True)
class RenameTable:
    new_name: str


@dataclass(frozen=True)
class SetRowSecurity:
    is_on: bool


@dataclass(frozen=True)
class OtherAction:
    words: tuple[str, ...]


ColumnAction = AddColumn | DropColumn | RenameColumn | ChangeType | SetNotNull | AlterColumn
TableAction = ColumnAction | AddConstraint | RenameTable | SetRowSecurity | OtherAction


def type_limits(type_name: str) -> list[int]:
    """The numbers in its brackets."""
    in_brackets = type_name.partition("(")[2].partition(")")[0]
    return [int(number) for number in re.findall(r"-?\d+", in_brackets)]


def read_action(reader: Reader, column_word: str) -> TableAction:
    """`column_word` is the optional word before a column's name."""
    whole = OtherAction(_words(reader))
    verb = reader.word()
    if verb in ("enable", "disable") and reader.accept("row", "level", "security"):
        return SetRowSecurity(verb == "enable")
    if verb == "rename" and reader.accept("to"):
        return RenameTable(reader.word())
    if verb == "add" and reader.key in _CONSTRAINT_STARTS and not _is_column_named_exclude(reader):
        return _add_constraint(reader)
    if verb not in ("add", "drop", "alter", "rename") or reader.key == "constraint":
        return whole
    reader.accept(column_word)
    if verb == "add":
        return _add_column(reader)
    if verb == "drop":
        if_exists = reader.accept("if", "exists")
        return DropColumn(reader.word(), if_exists, reader.accept("cascade"))
    column = reader.word()
    if verb == "rename":
        reader.accept("to")
        return RenameColumn(column, reader.word())
    if reader.accept("type") or reader.accept("set", "data", "type"):
        return _change_type(column, reader)
    if reader.accept("set", "not", "null"):
        return SetNotNull(column)
    return AlterColumn(column, _words(reader))


def _words(reader: Reader) -> tuple[str, ...]:
    """A key word or a mark for each token, and an empty string for any other."""
    return tuple(token.key for token in reader.rest)


def _is_column_named_exclude(reader: Reader) -> bool:
    return reader.key == "exclude" and _words(reader)[1:2] not in [("(",), ("using",)]


def _add_constraint(reader: Reader) -> AddConstraint:
    name = reader.word() if reader.accept("constraint") else None
    kind, definition = reader.key, reader.text
    reader.until("(")
    return AddConstraint(name, kind, definition, reader.brackets().text)


def _add_column(reader: Reader) -> AddColumn:
    if_not_exists = reader.accept("if", "not", "exists")
    column = reader.word()
    type_name = "".join(reader.name()[-1:])
    is_numbered = type_name in _SERIAL_TYPES or reader.has("identity")
    is_stored = reader.has("stored")
    is_not_null = reader.has("not", "null")
    is_filled = is_numbered or reader.has("default") or reader.has("generated")
    reader.skip_past("default")
    default = reader.until("check", "references").rest
    calls = tuple(token.value for token, after in pairwise(default) if after.key == "(")
    return AddColumn(column, if_not_exists, type_name, is_numbered, is_stored, is_not_null, is_filled, calls)


def _change_type(column: str, reader: Reader) -> ChangeType:
    # The last two follow the type of a composite type's attribute.
    new_type = reader.until("using", "collate", "cascade", "restrict")
    has_using = reader.skip_past("using")
    is_plain_cast = not has_using or _is_plain_cast(reader, column, new_type)
    return ChangeType(column, new_type.text, has_using, is_plain_cast)


def _is_plain_cast(using: Reader, column: str, new_type: Reader) -> bool:
    # Unquoted, a column named like `user` would be the key word.
    if any(token.key == column and column in RESERVED for token in using.rest):
        return False
    written = [token.value for token in using.rest]
    type_words = [token.value for token in new_type.rest]
    forms = [column], [column, "::", *type_words], ["cast", "(", column, "as", *type_words, ")"]
    return any(written in (form, ["(", *form, ")"]) for form in forms)
