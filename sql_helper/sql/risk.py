"""Tells from a read's tokens whether its answer could be wrong in a way that we can see. Most point reads cannot."""

from collections.abc import Sequence
from enum import IntEnum, auto

from sql_helper.sql.keywords import words
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at

_ALWAYS = words("join any all case filter or <> sum avg -> ->> #> #>> distinct union / unnest")
_ENDS_TABLES = words("where group order limit offset fetch")
_DATE_WORDS = words("extract date_part current_date now current_timestamp")


class Risk(IntEnum):
    NONE = auto()
    IF_EMPTY = auto()
    """It looks for a value, which may not be written as the data has it."""
    ALWAYS = auto()


def risk_of(statement: Statement) -> Risk:
    tokens = statement.tokens
    keys = {token.key for token in tokens}
    if "from" not in keys or tokens[0].key in ("show", "explain"):
        return Risk.NONE
    takes_the_greatest = "desc" in keys and ("limit" in keys or "fetch" in keys)
    if takes_the_greatest or None in statement.params or not keys.isdisjoint(_ALWAYS) or _has_risky_part(statement):
        return Risk.ALWAYS
    has_value = not keys.isdisjoint(_DATE_WORDS) or any(_is_value(statement, token) for token in tokens)
    return Risk.IF_EMPTY if has_value and "where" in keys else Risk.NONE


def shape_of(statement: Statement) -> tuple[str, ...]:
    """What statements share that differ only in their values."""
    return tuple(token.value for token in statement.tokens if token.is_name or token.key)


def _has_risky_part(statement: Statement) -> bool:
    tokens = statement.tokens
    is_among_tables = False
    for place, token in enumerate(tokens):
        key = token.key
        if key == "from" or key in _ENDS_TABLES:
            is_among_tables = key == "from"
        elif (key == "," and is_among_tables) or (key == "select" and place) or _is_risky(statement, place):
            return True
    return False


def _is_risky(statement: Statement, place: int) -> bool:
    tokens: Sequence[Token] = statement.tokens
    match tokens[place].key:
        case "null":
            return tokens[place - 1].key not in ("is", "not")
        case "like":
            return tokens[place - 1].key == "not"
        case "<=" | "between":
            return not _is_whole_number(statement, at(tokens, place + 1))
        case "in":
            return not _is_whole_number(statement, at(tokens, place + 2))
    return False


def _is_value(statement: Statement, token: Token) -> bool:
    return token.kind in ("string", "number", "param") and not _is_whole_number(statement, token)


def _is_whole_number(statement: Statement, token: Token) -> bool:
    if token.kind == "param":
        return (statement.params[int(token.value[1:]) - 1] or "").isdecimal()
    return token.kind == "number" and token.value.isdecimal()
