"""The statements that only a migration's review looks into. To all other code they are `OtherCommand` or the like."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sql_helper.sql import commands
from sql_helper.sql.actions import TableAction, read_action
from sql_helper.sql.classify import classify_in_script, read_alteration, read_noun
from sql_helper.sql.commands import Command, Signature, TableDefinition, TableReference
from sql_helper.sql.creations import read_routine, read_signature, read_table, read_table_definition
from sql_helper.sql.definitions import ColumnDefinition, read_column
from sql_helper.sql.expressions import Expression
from sql_helper.sql.reader import QualifiedName, Reader
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token

MAX_NAME_BYTES = 63
_MOST_BYTES_IN_A_CHARACTER = 4
_ROLES = "role", "user", "group"
ROUTINES = "function", "procedure", "routine", "aggregate"


@dataclass(frozen=True)
class LockTables:
    tables: tuple[TableReference, ...]
    mode: str


@dataclass(frozen=True)
class Maintain:
    """VACUUM, ANALYZE, CLUSTER or REINDEX."""

    verb: str
    noun: str
    """What REINDEX is of."""
    names: tuple[QualifiedName, ...]
    options: frozenset[str]
    index: str | None
    """After CLUSTER's USING."""


@dataclass(frozen=True)
class CreateOther:
    """A schema, a sequence, an extension, statistics or the like."""

    noun: str
    name: QualifiedName
    if_not_exists: bool
    rest: Expression
    owner: QualifiedName
    """The column that a sequence is OWNED BY."""


@dataclass(frozen=True)
class CreateType:
    name: QualifiedName
    labels: tuple[str, ...] | None = None
    attributes: TableDefinition | None = None
    domain: ColumnDefinition | None = None


@dataclass(frozen=True)
class CreateForeignTable:
    table: commands.CreateTable


@dataclass(frozen=True)
class AlterEnum:
    name: QualifiedName
    new_label: str
    old_label: str | None
    """If it is renamed."""
    neighbour: str | None
    if_not_exists: bool


@dataclass(frozen=True)
class AlterOnTable:
    """A trigger, a policy or a rule."""

    noun: str
    name: str
    table: QualifiedName
    new_name: str | None
    text: Expression


@dataclass(frozen=True)
class AlterRoutine:
    signature: Signature
    action: TableAction


@dataclass(frozen=True)
class DefaultGrant:
    """ALTER DEFAULT PRIVILEGES, on tables."""

    schemas: tuple[str, ...]
    roles: frozenset[str]
    is_revoke: bool


@dataclass(frozen=True)
class Comment:
    noun: str
    name: QualifiedName
    table: QualifiedName
    """After ON."""


@dataclass(frozen=True)
class Transaction:
    verb: str
    """begin, commit, rollback or savepoint."""


Ddl = (
    Command
    | LockTables
    | Maintain
    | CreateOther
    | CreateType
    | CreateForeignTable
    | AlterEnum
    | AlterOnTable
    | AlterRoutine
    | DefaultGrant
    | Comment
    | Transaction
)


def read_ddl(statement: Statement) -> Ddl:
    """Its names are cut to the length that PostgreSQL keeps."""
    statement = replace(statement, tokens=[_cut(token) for token in statement.tokens])
    reader = Reader(statement.script, statement.tokens)
    verb = reader.word()
    read = _READERS.get(verb)
    command = read(reader, verb) if read else None
    return command or classify_in_script(statement)


def whole(statement: Statement) -> Expression:
    return Expression(Reader(statement.script, statement.tokens))


def cut_name(name: str, most_bytes: int = MAX_NAME_BYTES) -> str:
    return name.encode()[:most_bytes].decode(errors="ignore")


def _cut(token: Token) -> Token:
    may_be_long = token.is_name and len(token.value) > MAX_NAME_BYTES // _MOST_BYTES_IN_A_CHARACTER
    return token._replace(value=cut_name(token.value)) if may_be_long else token


def _lock(reader: Reader, _: str) -> Ddl:
    reader.accept("table")
    tables = tuple(map(read_table, reader.until("in").items()))
    mode = reader.until("mode").rest if reader.accept("in") else ()
    return LockTables(tables, " ".join(token.key for token in mode) or "access exclusive")


def _maintain(reader: Reader, verb: str) -> Ddl:
    options = {item.word() for item in reader.brackets().items() if item.rest[-1:] and _is_on(item.rest[-1])}
    noun = reader.word() if verb == "reindex" else ""
    options |= reader.accept_any("full", "freeze", "verbose", "analyze", "analyse", "concurrently")
    names = tuple(read_table(item).name for item in reader.until("using").items())
    index = reader.word() if reader.accept("using") else None
    return Maintain(verb.replace("analyse", "analyze"), noun, names, frozenset(options), index)


def _is_on(value: Token) -> bool:
    return value.value not in ("false", "off", "0")


def _create(reader: Reader, _: str) -> Ddl | None:
    reader.accept_any("temp", "temporary", "unlogged")
    noun = read_noun(reader)
    if noun == "aggregate":
        return read_routine(reader, (), or_replace=False)
    if noun not in ("type", "domain", "foreign table", "schema", "sequence", "extension", "statistics", *_ROLES):
        return None
    if_not_exists = reader.accept("if", "not", "exists")
    if noun == "schema":
        reader.accept("authorization")
    from_name = reader.rest
    name = () if reader.key in ("on", "(") else reader.name()
    if noun == "foreign table":
        definition = read_table_definition(reader)
        return CreateForeignTable(commands.CreateTable(name, False, None, if_not_exists, definition=definition))
    if noun == "domain":
        last_part = len(from_name) - len(reader.rest) - 1
        return CreateType(name, domain=read_column(Reader(reader.script, from_name[last_part:])))
    if noun == "type" and reader.accept("as", "enum"):
        return CreateType(name, labels=tuple(Expression(reader).strings))
    if noun == "type":
        is_composite = reader.accept("as") and reader.key == "("
        return CreateType(name, attributes=read_table_definition(reader) if is_composite else None)
    rest = Expression(reader)
    owner = reader.name() if reader.skip_past("owned") and reader.accept("by") else ()
    return CreateOther("role" if noun in _ROLES else noun, name, if_not_exists, rest, owner)


def _alter(reader: Reader, _: str) -> Ddl | None:
    if reader.accept("default", "privileges"):
        return _default_grant(reader)
    noun = read_noun(reader)
    if reader.key == "all":  # IN TABLESPACE
        return commands.OtherCommand("alter", f"{noun} all")
    if noun in ("index", "sequence", "domain", "schema"):
        return read_alteration(reader, noun)
    if noun in ROUTINES:
        return AlterRoutine(read_signature(reader), read_action(reader, "column"))
    if noun in ("trigger", "policy", "rule"):
        name = reader.word()
        reader.accept("on")
        table = reader.name()
        new_name = reader.word() if reader.accept("rename", "to") else None
        return AlterOnTable(noun, name, table, new_name, Expression(reader))
    return _alter_enum(reader) if noun == "type" else None


def _alter_enum(reader: Reader) -> Ddl | None:
    name = reader.name()
    labels = Expression(reader).strings
    if labels and reader.accept("add", "value"):
        neighbour = labels[1] if len(labels) > 1 else None
        return AlterEnum(name, labels[0], None, neighbour, if_not_exists=reader.accept("if", "not", "exists"))
    if len(labels) > 1 and reader.accept("rename", "value"):
        return AlterEnum(name, labels[1], labels[0], None, if_not_exists=False)
    return None


def _default_grant(reader: Reader) -> Ddl:
    scope = reader.until("grant", "revoke")
    is_revoke = reader.key == "revoke"
    scope.skip_past("schema")
    schemas = tuple(item.word() for item in scope.items())
    reader.skip_past("on")
    is_on_tables = reader.word() == "tables"
    reader.word()
    roles = [item.word() for item in reader.items()] if is_on_tables else []
    return DefaultGrant(schemas, frozenset(roles), is_revoke)


def _comment(reader: Reader, _: str) -> Ddl:
    reader.accept("on")
    noun = read_noun(reader)
    name = reader.name()
    is_on_a_table = reader.accept("on") and not reader.accept("domain")
    return Comment(noun, name, reader.name() if is_on_a_table else ())


def _transaction(reader: Reader, verb: str) -> Ddl | None:
    if reader.key == "prepared":
        return None
    same = {"start": "begin", "end": "commit", "abort": "rollback", "release": "savepoint"}
    return Transaction(same.get(verb, verb))


_READERS: dict[str, Callable[[Reader, str], Ddl | None]] = {
    "lock": _lock,
    "create": _create,
    "alter": _alter,
    "comment": _comment,
    **dict.fromkeys(["vacuum", "analyze", "analyse", "cluster", "reindex"], _maintain),
    **dict.fromkeys(["begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"], _transaction),
}
