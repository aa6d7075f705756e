"""Writing names and values into SQL so that they stay names and values."""

import re
from collections.abc import Iterable, Sequence

from sql_helper.sql.keywords import NEED_QUOTES
from sql_helper.text.documents import ANY_ELEMENT, Path

_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")


def literal(value: str) -> str:
    """The E form, which means the same whatever `standard_conforming_strings` says."""
    return "E'" + value.replace("\\", "\\\\").replace("'", "''") + "'"


def shown(value: str) -> str:
    """A literal for a reader to paste, on one line."""
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return with_escapes(literal(value))


def with_escapes(e_string: str) -> str:
    """An E'…' literal with an escape for each character that does not print."""
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in e_string)


def identifier(name: str) -> str:
    """Quoted if it must be, and on one line."""
    if _PLAIN.fullmatch(name) and name not in NEED_QUOTES:
        return name
    quoted = '"' + name.replace('"', '""') + '"'
    if name.isprintable():
        return quoted
    escaped = quoted.replace("\\", "\\\\")
    return "U&" + "".join(char if char.isprintable() else f"\\+{ord(char):06X}" for char in escaped)


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def dotted(parts: Iterable[str]) -> str:
    return ".".join(map(identifier, parts))


def bare_name(name: Sequence[str]) -> str:
    """The last part of a dotted name. Empty if there is no name at all."""
    return name[-1] if name else ""


def qualified(schema: str, name: str) -> str:
    return f"{identifier(schema)}.{identifier(name)}"


def json_path(column: str, path: Path, *, as_text: bool = False) -> str:
    """As in `column->'a'->0`, where the first element of an array stands for any."""
    steps = ["0" if key == ANY_ELEMENT else shown(key[:60]) for key in path]
    if not steps:
        return column
    *way, last = steps
    last_arrow = "->>" if as_text else "->"
    return "->".join([column, *way]) + last_arrow + last


def for_lookup(parts: Sequence[str]) -> str | None:
    """As to_regclass() takes a name. None for no name, which finds nothing."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts[-2:]) or None


def own_text(cell: str) -> str:
    """SQL for the text that psql would show, or NULL. A cast could run a function that the guard has not seen."""
    # concat() gives the type's own text, and num_nulls() does not take a row of NULLs for NULL.
    return f"""CASE WHEN pg_catalog.num_nulls({cell}) = 0 THEN pg_catalog.concat({cell}) COLLATE "C" END"""
