"""Puts SQL on one line, without changing what it means."""

from sql_helper.sql import quote
from sql_helper.sql.tokens import Token, string_value, tokenize


def on_one_line(sql: str) -> str:
    """The same SQL with no line break, as a reply must give it."""
    pieces: list[str] = []
    done = 0
    for token in tokenize(sql):
        pieces.append(_gap_on_one_line(sql[done : token.start]))
        pieces.append(_token_on_one_line(token, sql[token.start : token.end]))
        done = token.end
    return "".join(pieces).strip()


def _gap_on_one_line(gap: str) -> str:
    if gap.isprintable():
        return gap
    comments = gap.replace("--", " ").replace("/*", " ").replace("*/", " ").split()
    return f" /* {' '.join(comments)} */ " if comments else " "


def _token_on_one_line(token: Token, written: str) -> str:
    if written.isprintable():
        return written
    if token.is_name:
        return quote.identifier(token.value)
    value = string_value(token)
    if value is None:  # it has escapes already
        return quote.with_escapes(written)
    return quote.shown(value)
