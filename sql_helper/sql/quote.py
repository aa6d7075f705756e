"""Writing names and values into SQL so that they stay names and values."""

import re

from sql_helper.sql.keywords import NEED_QUOTES

_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")


def literal(value: str) -> str:
    """The E form, which means the same whatever `standard_conforming_strings` says."""
    return "E'" + value.replace("\\", "\\\\").replace("'", "''") + "'"


def identifier(name: str) -> str:
    return name if _PLAIN.fullmatch(name) and name not in NEED_QUOTES else '"' + name.replace('"', '""') + '"'


def qualified(schema: str, name: str) -> str:
    return f"{identifier(schema)}.{identifier(name)}"
