"""What may stand around a read: BEGIN, SETs and RESETs before it, RESETs and COMMIT after it."""

import re
from collections.abc import Sequence

from sql_helper.errors import Code, Error
from sql_helper.sql.lists import ListValue
from sql_helper.sql.local_settings import Setting
from sql_helper.sql.reader import Reader
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import string_value

# One statement sees one snapshot at any isolation level, so the level that is asked for changes nothing.
_MODES = r"( ,| read only| (not )?deferrable| isolation level (serializable|repeatable read|read (un)?committed))*"
_OPENING = re.compile(rf"(begin( work| transaction)?|(start|set) transaction){_MODES}")
_RESET = re.compile(r"reset [\w .]+")
_CLOSING = re.compile(rf"(commit|end|rollback|abort)( work| transaction)?|{_RESET.pattern}")
_LARGEST_INTEGER = 2**31 - 1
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
    settings: list[Setting] = []
    while first < last and _CLOSING.fullmatch(_spelling(statements[last])):
        last -= 1
    while first < last:
        statement = statements[first]
        spelling = _spelling(statement)
        if _RESET.fullmatch(spelling):
            settings = _after_reset(settings, statement)
        elif not _OPENING.fullmatch(spelling):
            if statement.verb != "set":
                break
            settings.append(_setting(statement))
        first += 1
    return list(statements[first : last + 1]), tuple(settings)


def _spelling(statement: Statement) -> str:
    return " ".join(token.key or "?" for token in statement.tokens[:20])


def _after_reset(settings: Sequence[Setting], statement: Statement) -> list[Setting]:
    """A call starts afresh, so a RESET has only the script's own SETs to undo. It is never sent."""
    name = _name(Reader(statement.script, statement.tokens[1:]))
    if name == "all":  # which in PostgreSQL leaves the user as it is
        return [setting for setting in settings if setting.name in ("role", "session_authorization")]
    return [setting for setting in settings if setting.name != name]


def _name(reader: Reader) -> str:
    name = next((name for keys, name in _OTHER_SPELLINGS.items() if reader.accept(*keys)), None)
    return name or ".".join(reader.name()).lower()


def _setting(statement: Statement) -> Setting:
    reader = Reader(statement.script, statement.tokens[1:])
    if not reader.accept("local"):
        reader.accept("session")
    name = _name(reader)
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
            value = _parameter(token.value, statement)
        case [token] if token.is_name:
            value = token.value
        case [token] if token.kind == "number":
            value = _number("+", token.value)
        case [sign, number] if sign.key in ("-", "+") and number.kind == "number":
            value = _number(sign.value, number.value)
    if value is None:
        raise _unreadable(statement)
    return value


def _number(sign: str, text: str) -> str:
    """As PostgreSQL stores it: an integer that fits in 32 bits by its value, and any other number as it is written."""
    digits = text.lstrip("0") or "0"
    if text.isdecimal() and len(digits) <= len(str(_LARGEST_INTEGER)) and int(digits) <= _LARGEST_INTEGER:
        return str(int(sign + digits))
    return sign.removeprefix("+") + text


def _parameter(placeholder: str, statement: Statement) -> str | None:
    if not statement.params:
        message = f"this SET needs a value for {placeholder}"
        raise Error(Code.INVALID_ARGUMENT, message, place=statement.place(), next_step="Give the values in params.")
    value = statement.params[int(placeholder[1:]) - 1]
    if isinstance(value, ListValue):
        message = f"{placeholder} is a list, and SET takes one value for each placeholder"
        advice = "Give each item a placeholder, as in SET search_path = $1, $2. Pass JSON as a string."
        raise Error(Code.INVALID_ARGUMENT, message, place=statement.place(), next_step=advice)
    return value


def _unreadable(statement: Statement) -> Error:
    advice = "Write it as SET name = value, where the value is a word, a number, a plain 'string' or $1."
    return Error(Code.SYNTAX_ERROR, "this SET cannot be read", place=statement.place(), next_step=advice)
