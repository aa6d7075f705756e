"""What SQL mentions, for advice to its author. Unlike `sql/uses.py`, this may leave things out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from sql_helper.errors import Error
from sql_helper.sql.keywords import NEED_QUOTES, words
from sql_helper.sql.reader import QualifiedName
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, dotted_name, find, tokenize

_BEFORE_TABLE = words("from join , ( update into only using table truncate")


class NameInText(NamedTuple):
    parts: QualifiedName
    is_quoted: bool = False
    is_called: bool = False


class TableMention(NamedTuple):
    name: QualifiedName
    alias: str | None


def name_at(statement: Statement, position: int) -> NameInText:
    """The name that starts at this position of the statement's text. It has no parts if none does."""
    tokens = statement.tokens
    for place, token in enumerate(tokens):
        if token.start == statement.start + position:
            parts, end = dotted_name(tokens, place)
            return NameInText(tuple(parts), token.kind == "quoted", at(tokens, end).key == "(")
    return NameInText(())


def tables(statement: Statement) -> Iterator[TableMention]:
    """The names that stand where a table could. Some are columns, and will not be found in the catalog."""
    tokens = statement.tokens
    for place, token in enumerate(tokens):
        if token.is_name and at(tokens, place - 1).key in _BEFORE_TABLE:
            parts, end = dotted_name(tokens, place)
            after = at(tokens, end + 1) if at(tokens, end).key == "as" else at(tokens, end)
            is_alias = after.is_name and after.key not in NEED_QUOTES and after.key != "set"
            yield TableMention(tuple(parts), after.value if is_alias else None)


def labels(statement: Statement) -> set[str]:
    """The names that follow AS."""
    return {token.value for before, token in pairwise(statement.tokens) if before.key == "as" and token.is_name}


def takes_user_for_a_table(statement: Statement) -> bool:
    return any(before.key in ("from", "join") and token.key == "user" for before, token in pairwise(statement.tokens))


def offsets(statement: Statement) -> Iterator[int]:
    """The numbers that follow OFFSET, bare or as a value in place."""
    tokens = statement.tokens
    for place, token in enumerate(tokens):
        if token.key == "offset":
            value = at(tokens, place + 2) if at(tokens, place + 1).key == "(" else at(tokens, place + 1)
            digits = value.value.strip("E'")
            if digits.isdecimal() and len(digits) < 19:
                yield int(digits)


def assigned_columns(statement: Statement) -> set[str]:
    """The names on the left of each assignment after SET."""
    tokens = statement.tokens
    names = set()
    starts = [place for place, token in enumerate(tokens) if token.key == "set"]
    for start in starts:
        while at(tokens, start).key in ("set", ","):
            equals = find(tokens, start, "=")
            names |= names_among(tokens[start + 1 : equals])
            start = find(tokens, equals, ",", "from", "where", "returning", "when", ")")
    return names


def names_in(sql: str) -> set[str]:
    return names_among(tokenize(sql))


def names_among(tokens: Sequence[Token]) -> set[str]:
    return {token.value for token in tokens if token.is_name}


def as_name(text: str) -> QualifiedName:
    """Its parts, if the whole text is one name as SQL writes it."""
    with suppress(Error):
        tokens = tokenize(text)
        parts, end = dotted_name(tokens, 0)
        if end == len(tokens):
            return tuple(parts)
    return ()


def listed_names(text: str) -> list[str]:
    """Those of a setting such as search_path."""
    items = (item.strip() for item in re.findall(r'(?:"[^"]*"|[^,"])+', text))
    return [item[1:-1].replace('""', '"') if item.startswith('"') else item.lower() for item in items]


def names_in_code(body: str) -> set[str]:
    """Those in a function's body, in whatever language, and in its strings, which it may run as SQL."""
    try:
        tokens = tokenize(body)
    except Error:
        return set(re.findall(r"\w+", body))
    names = {token.value for token in tokens if token.is_name}
    if "execute" in names or "plpy" in names:
        names.update(word for token in tokens if token.kind == "string" for word in re.findall(r"\w+", token.value))
    return names
