"""The comma-separated parts of ALTER TABLE, as types to match on."""

import re
from dataclasses import dataclass

from sql_helper.sql.definitions import (
    Bound,
    ColumnDefinition,
    Constraint,
    TypeName,
    read_bound,
    read_column,
    read_constraint,
    read_names,
    read_type,
    sequence_name,
    starts_a_constraint,
)
from sql_helper.sql.expressions import NO_EXPRESSION, Expression
from sql_helper.sql.keywords import RESERVED
from sql_helper.sql.quote import bare_name
from sql_helper.sql.reader import QualifiedName, Reader

_DEEPEST = 20
_SWITCHES = "enable", "enable always", "enable replica", "disable"
# The words that come before the name of whatever else an action is about.
_BEFORE_SUBJECT = [
    "drop constraint if exists",
    *(f"{verb} constraint" for verb in ("drop", "alter", "rename", "validate")),
    *(f"{verb} trigger" for verb in _SWITCHES),
    *(f"{verb} rule" for verb in _SWITCHES),
    "attach partition",
    "detach partition",
    "cluster on",
    "replica identity using index",
    "set schema",
    "set tablespace",
    "set access method",
    "no inherit",
    "inherit",
    "owned by",
    "owner to",
    "of",
]


@dataclass(frozen=True)
class AddColumn:
    column: str
    if_not_exists: bool
    definition: ColumnDefinition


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
    type: TypeName
    collation: str | None
    using: Expression
    casts: tuple[TypeName, ...] | None
    """Those that USING puts the column through. None if it does anything else."""


@dataclass(frozen=True)
class SetNotNull:
    column: str


@dataclass(frozen=True)
class AlterColumn:
    """In any other way."""

    column: str
    words: tuple[str, ...]
    expression: Expression
    """After SET DEFAULT or SET EXPRESSION AS."""
    sequence: str | None
    """The name that a new identity's sequence is given."""


@dataclass(frozen=True)
class AddConstraint:
    constraint: Constraint


@dataclass(frozen=True)
class RenameTable:
    new_name: str


@dataclass(frozen=True)
class SetRowSecurity:
    is_on: bool


@dataclass(frozen=True)
class OtherAction:
    words: tuple[str, ...]
    subject: QualifiedName = ()
    """The constraint, trigger, partition, schema or the like that it names."""
    new_name: str = ""
    bound: Bound | None = None
    options: tuple[str, ...] = ()
    """The names in the brackets after SET or RESET."""
    expression: Expression = NO_EXPRESSION
    """A domain's default."""


ColumnAction = AddColumn | DropColumn | RenameColumn | ChangeType | SetNotNull | AlterColumn
TableAction = ColumnAction | AddConstraint | RenameTable | SetRowSecurity | OtherAction


def type_limits(type_name: str) -> list[int]:
    """The numbers in its brackets."""
    in_brackets = type_name.partition("(")[2].partition(")")[0]
    return [int(number) for number in re.findall(r"-?\d+", in_brackets)]


def read_action(reader: Reader, column_word: str) -> TableAction:
    """`column_word` is the optional word before a column's name."""
    whole = Reader(reader.script, reader.rest)
    verb = reader.word()
    if verb in ("enable", "disable") and reader.accept("row", "level", "security"):
        return SetRowSecurity(verb == "enable")
    if verb == "rename" and reader.accept("to"):
        return RenameTable(reader.word())
    if verb == "add" and starts_a_constraint(reader):
        return AddConstraint(read_constraint(reader))
    if verb not in ("add", "drop", "alter", "rename") or reader.key in ("constraint", "default", "not"):
        return _other_action(whole)
    reader.accept(column_word)
    if verb == "add":
        if_not_exists = reader.accept("if", "not", "exists")
        definition = read_column(reader)
        return AddColumn(definition.name, if_not_exists, definition)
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
    words = _words(reader)
    has_expression = reader.accept("set", "default") or reader.accept("set", "expression", "as")
    expression = Expression(reader) if has_expression else NO_EXPRESSION
    sequence = sequence_name(reader) if words[:1] == ("add",) else None
    return AlterColumn(column, words, expression, sequence)


def _words(reader: Reader) -> tuple[str, ...]:
    """A key word or a mark for each token, and an empty string for any other."""
    return tuple(token.key for token in reader.rest)


def _other_action(reader: Reader) -> OtherAction:
    words = _words(reader)
    if words[1:2] == ("(",):
        reader.word()
        return OtherAction(words, options=read_names(reader.brackets()))
    if reader.accept("set", "default"):
        return OtherAction(words, expression=Expression(reader))
    if not any(reader.accept(*opening.split()) for opening in _BEFORE_SUBJECT):
        return OtherAction(words)
    subject = reader.name()
    bound = read_bound(reader) if words[0] == "attach" else None
    new_name = reader.word() if reader.accept("to") else ""
    return OtherAction(words, subject, new_name, bound)


def _change_type(column: str, reader: Reader) -> ChangeType:
    # The last two follow the type of a composite type's attribute.
    new_type = reader.until("using", "collate", "cascade", "restrict")
    collation = bare_name(reader.name()) if reader.accept("collate") else None
    has_using = reader.skip_past("using")
    is_plain_cast = not has_using or _is_plain_cast(reader, column, new_type)
    text = new_type.text
    using = Expression(reader)
    casts = _casts(reader, column) if has_using else ()
    return ChangeType(column, text, has_using, is_plain_cast, read_type(new_type), collation, using, casts)


def _casts(using: Reader, column: str, depth: int = 0) -> tuple[TypeName, ...] | None:
    """The types that the column is cast to, from the innermost. None if `using` does anything else."""
    if depth > _DEEPEST:
        return None
    if using.accept("cast"):
        inner = using.brackets()
        casts = _casts(inner.until("as"), column, depth + 1)
        if casts is None or not inner.accept("as"):
            return None
        casts = *casts, read_type(inner)
    elif using.key == "(":
        casts = _casts(using.brackets(), column, depth + 1)
    else:
        casts = () if using.name()[-1:] == (column,) else None
    while casts is not None and using.accept("::"):
        casts = *casts, read_type(using)
    return None if using else casts


def _is_plain_cast(using: Reader, column: str, new_type: Reader) -> bool:
    # Unquoted, a column named like `user` would be the key word.
    if any(token.key == column and column in RESERVED for token in using.rest):
        return False
    written = [token.value for token in using.rest]
    type_words = [token.value for token in new_type.rest]
    forms = [column], [column, "::", *type_words], ["cast", "(", column, "as", *type_words, ")"]
    return any(written in (form, ["(", *form, ")"]) for form in forms)
