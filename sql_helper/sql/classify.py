"""Reads a statement far enough to tell which `Command` it is. PostgreSQL alone says whether it is valid."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sql_helper.sql import commands, creations
from sql_helper.sql.actions import read_action
from sql_helper.sql.commands import Command, OtherCommand, QualifiedName, RowChange, Select
from sql_helper.sql.creations import read_table
from sql_helper.sql.expressions import Expression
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
_DUMP_EMPTIES_THE_PATH = "select pg_catalog . set_config ( 'search_path' , '' , false )"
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
    command = read(reader) if read else None
    return command or OtherCommand(verb, noun)


def classify_in_script(statement: Statement) -> Command:
    """The same, but the SELECT with which pg_dump empties the search path is taken for the SET that it is."""
    if " ".join(token.value for token in statement.tokens[:12]) == _DUMP_EMPTIES_THE_PATH:
        return commands.SetVariable("search_path", "", "search_path = ''", ("",))
    return classify(statement)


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


def read_noun(reader: Reader) -> str:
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
    noun = read_noun(reader)
    or_replace = "replace" in modifiers
    is_temporary = not modifiers.isdisjoint(_TEMPORARY)
    if noun == "index":
        return creations.read_index(reader, is_unique="unique" in modifiers)
    if noun in _ON_A_TABLE:
        return creations.read_on_table(reader, noun, or_replace=or_replace)
    if noun in ("function", "procedure"):
        languages = _languages(Reader(reader.script, reader.rest))
        return creations.read_routine(reader, languages, or_replace=or_replace)
    if_not_exists = reader.accept("if", "not", "exists")
    name = reader.name()
    if noun not in ("table", "view", "materialized view"):
        return OtherCommand("create", noun)
    before_query = reader.until("as")
    reader.accept("as")
    source = Expression(reader)
    if noun != "table":
        no_data = reader.has("with", "no", "data")
        return commands.CreateView(name, noun != "view", is_temporary, or_replace, if_not_exists, source, no_data)
    query = _query(reader.script, reader.rest) if reader else None
    definition = commands.TableDefinition() if source else creations.read_table_definition(before_query)
    select = query if isinstance(query, Select) else None
    return commands.CreateTable(name, is_temporary, select, if_not_exists, "unlogged" in modifiers, definition, source)


def _alter(reader: Reader) -> Command | None:
    noun = read_noun(reader)
    if noun == "sequence":
        reader.accept("if", "exists")
        name = reader.name()
        return commands.RestartSequence(name) if reader.has("restart") else None
    if noun not in ("table", "foreign table", "view", "materialized view", "type"):
        return None
    return read_alteration(reader, noun)


def read_alteration(reader: Reader, noun: str) -> commands.AlterTable:
    """What follows ALTER and the noun."""
    if_exists = reader.accept("if", "exists")
    name, only = read_table(reader)
    column_word = "attribute" if noun == "type" else "column"
    items = reader.items()
    texts = tuple(item.text for item in items)
    actions = tuple(read_action(item, column_word) for item in items)
    return commands.AlterTable(noun, name, if_exists, actions, only, texts)


def _drop(reader: Reader) -> Command:
    noun = read_noun(reader)
    concurrently = reader.accept("concurrently")
    if_exists = reader.accept("if", "exists")
    cascade = _ends_with(reader, "cascade")
    listed = reader.rest[:-1] if cascade or _ends_with(reader, "restrict") else reader.rest
    targets = tuple(item.text for item in Reader(reader.script, listed).items())
    signatures = tuple(map(creations.read_signature, Reader(reader.script, listed).items()))
    if noun in _ON_A_TABLE:
        names = [_table_after_on(reader)]
    elif noun in ("table", "foreign table", "view", "materialized view", "index", "database"):
        names = [item.name() for item in reader.items()]
    else:
        names = []
    return commands.Drop(noun, tuple(filter(None, names)), if_exists, cascade, concurrently, targets, signatures)


def _truncate(reader: Reader) -> Command:
    reader.accept("table")
    cascade = _ends_with(reader, "cascade")
    tables = (read_table(item) for item in reader.items())
    return commands.Truncate(tuple(table for table in tables if table.name), cascade)


def _ends_with(reader: Reader, word: str) -> bool:
    """Whether this key word ends it, as opposed to a table of that name."""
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
    if not name:
        return None
    return commands.Rebuild("refresh", name, concurrently, with_no_data=reader.has("no", "data"))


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
    name = "timezone" if reader.accept("time", "zone") else ".".join(reader.name()).lower()
    reader.accept_any("to", "=")
    values = () if reader.key == "default" else tuple(map(_setting_value, reader.items()))
    return commands.SetVariable(name, value, assignment, values)


def _setting_value(item: Reader) -> str:
    first = at(item.rest, 0)
    if first.kind == "string":
        return string_value(first) or ""
    return first.value if first.is_name else item.text


def _is_session_setting(reader: Reader) -> bool:
    """SESSION AUTHORIZATION or SESSION CHARACTERISTICS, where the first word is part of the name."""
    return [token.key for token in reader.rest[:2]] in (["session", "authorization"], ["session", "characteristics"])


def _reset(reader: Reader) -> Command | None:
    if len(reader.rest) != 1 or reader.key == "all":
        return None
    assignment = f"{reader.text} TO DEFAULT"
    return commands.SetVariable(reader.word().lower(), "default", assignment)


def _do(reader: Reader) -> Command:
    tokens = reader.rest
    code = []
    for place, token in enumerate(tokens):
        if token.kind == "string" and at(tokens, place - 1).key != "language":
            code.append(token)
    body = string_value(code[0]) if len(code) == 1 else None
    return commands.Do(_languages(reader), body)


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
