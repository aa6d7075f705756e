"""Reads a statement far enough to tell which `Command` it is. PostgreSQL alone says whether it is valid."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sql_helper.sql import commands
from sql_helper.sql.actions import read_action
from sql_helper.sql.commands import Command, OtherCommand, QualifiedName, RowChange, Select, TableReference
from sql_helper.sql.outline import QUERIES, ROW_CHANGES, Part, explained, makes_a_table, parts
from sql_helper.sql.reader import Reader
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, string_value

_TEMPORARY = "temp", "temporary"
_BEFORE_NOUN = *_TEMPORARY, "or", "replace", "global", "local", "unlogged", "unique", "recursive", "constraint"
_ON_A_TABLE = "trigger", "policy", "rule"
_LONG_NOUNS = [
    "materialized view",
    "foreign table",
    "foreign data wrapper",
    "event trigger",
    "access method",
    "operator class",
    "operator family",
    "procedural language",
    "user mapping",
    "owned by",
    *(f"text search {kind}" for kind in ("configuration", "dictionary", "parser", "template")),
]
_QUOTES = re.compile(r"^(?:[eE]|[uU]&)?'|'$|\$\w*\$")


def classify(statement: Statement) -> Command:
    query = _query(statement.script, statement.tokens)
    if query:
        return query
    reader = Reader(statement.script, statement.tokens)
    verb = reader.key
    reader.word()
    noun = reader.key
    read = _READERS.get(verb)
    return (read(reader) if read else None) or OtherCommand(verb, noun)


def without_explain(statement: Statement) -> Statement:
    """The statement under an EXPLAIN, or else the statement itself."""
    if statement.tokens[0].key != "explain":
        return statement
    inner = statement.tokens[explained(statement.tokens).start :]
    return replace(statement, tokens=inner) if inner else statement


def _query(script: str, tokens: Sequence[Token]) -> Select | RowChange | None:
    main, *ctes = parts(tokens)
    changing = tuple(_row_change(script, tokens, cte) for cte in ctes if cte.verb in ROW_CHANGES)
    if main.verb in ROW_CHANGES:
        return replace(_row_change(script, tokens, main), ctes=changing)
    if main.verb in QUERIES:
        return Select(changing, makes_a_table(tokens, ctes))
    return None


def _row_change(script: str, tokens: Sequence[Token], part: Part) -> RowChange:
    reader = Reader(script, tokens[part.start + 1 : part.end])
    reader.accept_any("into", "from")
    target = read_table(reader).name
    if part.verb == "insert":
        return commands.Insert(target)
    if part.verb == "merge":
        return commands.Merge(target)
    where = reader.until("returning").text if reader.skip_past("where") else None
    return commands.Update(target, where) if part.verb == "update" else commands.Delete(target, where)


def read_table(reader: Reader) -> TableReference:
    """Reads `name`, `name *`, `ONLY name` or `ONLY (name)`."""
    only = reader.accept("only")
    name = (reader.brackets() or reader).name()
    reader.accept("*")
    return TableReference(name, only)


def _noun(reader: Reader) -> str:
    for noun in _LONG_NOUNS:
        if reader.accept(*noun.split()):
            return noun
    return reader.word()


def _table_after_on(reader: Reader) -> QualifiedName:
    reader.skip_past("on")
    return read_table(reader).name


def _languages(reader: Reader) -> tuple[str, ...]:
    """Whatever follows LANGUAGE, which may be more than one word since it can also be a name."""
    found = []
    while reader.skip_past("language"):
        if reader.key != "language":
            found.append(_QUOTES.sub("", reader.word()).lower())
    return tuple(found)


def _create(reader: Reader) -> Command | None:
    modifiers = reader.accept_any(*_BEFORE_NOUN)
    noun = _noun(reader)
    if noun == "index":
        concurrently = reader.accept("concurrently")
        return commands.CreateIndex(_table_after_on(reader), concurrently)
    if noun == "rule":
        reader.skip_past("to")
        return commands.CreateOnTable(noun, reader.name())
    if noun in _ON_A_TABLE:
        return commands.CreateOnTable(noun, _table_after_on(reader))
    if noun in ("function", "procedure"):
        return commands.CreateRoutine(_languages(reader))
    reader.accept("if", "not", "exists")
    name = reader.name()
    if noun in ("view", "materialized view"):
        return commands.CreateView(name, is_materialized=noun != "view")
    if noun == "table":
        query = _query(reader.script, reader.rest) if reader.skip_past("as") else None
        is_temporary = not modifiers.isdisjoint(_TEMPORARY)
        return commands.CreateTable(name, is_temporary, query if isinstance(query, Select) else None)
    return OtherCommand("create", noun)


def _alter(reader: Reader) -> Command | None:
    noun = _noun(reader)
    if noun == "sequence":
        reader.accept("if", "exists")
        name = reader.name()
        return commands.RestartSequence(name) if reader.has("restart") else None
    if noun not in ("table", "foreign table", "view", "materialized view", "type"):
        return None
    if_exists = reader.accept("if", "exists")
    name = read_table(reader).name
    column_word = "attribute" if noun == "type" else "column"
    actions = tuple(read_action(item, column_word) for item in reader.items())
    return commands.AlterTable(noun, name, if_exists, actions)


def _drop(reader: Reader) -> Command:
    noun = _noun(reader)
    concurrently = reader.accept("concurrently")
    if_exists = reader.accept("if", "exists")
    cascade = _ends_with(reader, "cascade")
    listed = reader.rest[:-1] if cascade or _ends_with(reader, "restrict") else reader.rest
    targets = tuple(item.text for item in Reader(reader.script, listed).items())
    if noun in _ON_A_TABLE:
        names = [_table_after_on(reader)]
    elif noun in ("table", "foreign table", "view", "materialized view", "index", "database"):
        names = [item.name() for item in reader.items()]
    else:
        names = []
    return commands.Drop(noun, tuple(filter(None, names)), if_exists, cascade, concurrently, targets)


def _truncate(reader: Reader) -> Command:
    reader.accept("table")
    cascade = _ends_with(reader, "cascade")
    tables = (read_table(item) for item in reader.items())
    return commands.Truncate(tuple(table for table in tables if table.name), cascade)


def _ends_with(reader: Reader, word: str) -> bool:
    """And not with a table of that name."""
    keys = [token.key for token in reader.rest[-2:]]
    return len(keys) == 2 and keys[1] == word and keys[0] not in (",", ".", "only", "on")


def _cluster(reader: Reader) -> Command | None:
    reader.brackets()
    reader.accept("verbose")
    return _rebuild("cluster", reader)


def _vacuum(reader: Reader) -> Command | None:
    options = {item.key for item in reader.brackets().items()}
    options |= reader.accept_any("full", "freeze", "verbose", "analyze", "analyse")
    return _rebuild("vacuum full", reader) if "full" in options else None


def _reindex(reader: Reader) -> Command | None:
    options = {item.key for item in reader.brackets().items()}
    noun = reader.word()
    concurrently = reader.accept("concurrently") or "concurrently" in options
    return _rebuild(f"reindex {noun}", reader, concurrently) if noun in ("table", "index") else None


def _refresh(reader: Reader) -> Command | None:
    reader.accept("materialized", "view")
    concurrently = reader.accept("concurrently")
    name = reader.name()
    return commands.Rebuild("refresh", name, concurrently, with_no_data=reader.has("no", "data")) if name else None


def _rebuild(how: str, reader: Reader, concurrently: bool = False) -> Command | None:
    name = reader.name()
    return commands.Rebuild(how, name, concurrently) if name else None


def _grant(reader: Reader, *, is_revoke: bool = False) -> Command:
    reader.skip_past("on")
    objects = reader.until("to", "from")
    reader.word()
    roles = frozenset(item.word() for item in reader.items())
    if objects.accept("all", "tables", "in", "schema"):
        return commands.Grant(is_revoke, (), tuple(item.word() for item in objects.items()), roles)
    objects.accept("table")
    tables = []
    for item in objects.items():
        name = item.name()
        if item or not name:
            break  # a schema, a function or the like
        tables.append(name)
    return commands.Grant(is_revoke, tuple(tables), (), roles)


def _set(reader: Reader) -> Command | None:
    if reader.key == "constraints":
        return commands.SetConstraints()
    if not reader.accept("local") and not _is_session_setting(reader):
        reader.accept("session")
    if not reader:
        return None
    assignment = reader.text
    value = reader.rest[-1].value.strip("'").lower()
    reader.accept("session")
    return commands.SetVariable(".".join(reader.name()).lower(), value, assignment)


def _is_session_setting(reader: Reader) -> bool:
    """SESSION is part of their names."""
    return [token.key for token in reader.rest[:2]] in (["session", "authorization"], ["session", "characteristics"])


def _reset(reader: Reader) -> Command | None:
    if len(reader.rest) != 1 or reader.key == "all":
        return None
    assignment = f"{reader.text} TO DEFAULT"
    return commands.SetVariable(reader.word().lower(), "default", assignment)


def _do(reader: Reader) -> Command:
    tokens = reader.rest
    code = [
        token
        for place, token in enumerate(tokens)
        if token.kind == "string" and at(tokens, place - 1).key != "language"
    ]
    return commands.Do(_languages(reader), string_value(code[0]) if len(code) == 1 else None)


_READERS: dict[str, Callable[[Reader], Command | None]] = {
    "create": _create,
    "alter": _alter,
    "drop": _drop,
    "truncate": _truncate,
    "cluster": _cluster,
    "vacuum": _vacuum,
    "reindex": _reindex,
    "refresh": _refresh,
    "grant": _grant,
    "revoke": lambda reader: _grant(reader, is_revoke=True),
    "set": _set,
    "reset": _reset,
    "do": _do,
    "call": lambda _: commands.CallProcedure(),
}
