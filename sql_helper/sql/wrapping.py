"""What may stand around a read: BEGIN and SETs before it, RESETs and COMMIT after it."""

import re
from collections.abc import Sequence

from sql_helper.errors import Code, Error
from sql_helper.sql.local_settings import Setting
from sql_helper.sql.reader import Reader
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import string_value

# One statement sees one snapshot at any isolation level, so the level that is asked for changes nothing.
_MODES = r"( ,| read only| (not )?deferrable| isolation level (serializable|repeatable read|read (un)?committed))*"
_OPENING = re.compile(rf"(begin( work| transaction)?|(start|set) transaction){_MODES}")
_CLOSING = re.compile(r"(commit|end|rollback|abort)( work| transaction)?|reset [\w .]+")
_OTHER_SPELLINGS = {
    ("time", "zone"): "timezone",
    ("schema",): "search_path",
    ("names",): "client_encoding",
    ("authorization",): "session_authorization",
    ("session", "authorization"): "session_authorization",
    ("characteristics",): "transaction",
}


def unwrap(statements: Sequence[Statement]) -> tuple[list[Statement], tuple[Setting, ...]]:
    """The statements in the middle, of which there is at least one, and the settings that are made before them."""
    first, last = 0, len(statements) - 1
    settings = []
    while first < last:
        statement = statements[first]
        if not _OPENING.fullmatch(_spelling(statement)):
            if statement.tokens[0].key != "set":
                break
            settings.append(_setting(statement))
        first += 1
    while 0 < first < last and _CLOSING.fullmatch(_spelling(statements[last])):
        last -= 1
    return list(statements[first : last + 1]), tuple(settings)


def _spelling(statement: Statement) -> str:
    return " ".join(token.key or "?" for token in statement.tokens[:20])


def _setting(statement: Statement) -> Setting:
    reader = Reader(statement.script, statement.tokens[1:])
    if not reader.accept("local"):
        reader.accept("session")
    name = next((name for keys, name in _OTHER_SPELLINGS.items() if reader.accept(*keys)), None)
    name = name or ".".join(reader.name()).lower()
    if not name:
        raise _unreadable(statement)
    if name in ("transaction", "session_authorization"):
        return Setting(name, ())  # refused, whatever follows
    reader.accept_any("to", "=")
    if reader.accept("default") or (name == "timezone" and reader.accept("local")):
        return Setting(name, ())
    if name == "timezone" and reader.accept("interval"):
        return Setting(name, (f"INTERVAL '{_value(reader.until('hour'), statement)}'",))
    return Setting(name, tuple(_value(item, statement) for item in reader.items() or [reader]))


def _value(item: Reader, statement: Statement) -> str:
    value = None
    match item.rest:
        case [token] if token.kind == "string":
            value = string_value(token)
        case [token] if token.kind == "param":
            value = statement.params[int(token.value[1:]) - 1]
        case [token] if token.is_name or token.kind == "number":
            value = token.value
        case [sign, number] if sign.key in ("-", "+") and number.kind == "number":
            value = sign.value + number.value
    if value is None:
        raise _unreadable(statement)
    return value


def _unreadable(statement: Statement) -> Error:
    advice = "Write it as SET name = value, where the value is a word, a number, a plain 'string' or $1."
    return Error(Code.SYNTAX_ERROR, "this SET cannot be read", place=statement.place(), next_step=advice)
