"""The outline of a query: what it and its CTEs do."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.sql.keywords import words
from sql_helper.sql.tokens import Token, after_group, at, find, is_label

QUERIES = words("select values table")
ROW_CHANGES = words("insert update delete merge")

_ANALYZE = "analyze", "analyse"


class Part(NamedTuple):
    """The main statement or one of its CTEs, as a span of tokens that starts with its verb."""

    verb: str
    start: int
    end: int


class Explained(NamedTuple):
    start: int
    """Of the statement under the EXPLAIN."""
    is_run: bool


def parts(tokens: Sequence[Token], start: int = 0) -> list[Part]:
    """The main statement, then its CTEs. PostgreSQL lets only this outermost level change rows."""
    ctes = []
    main = _skip_brackets(tokens, start)
    if at(tokens, main).key == "with":
        while (body := find(tokens, find(tokens, main + 1, "as") + 1, "(")) < len(tokens):
            main = after_group(tokens, body)
            ctes.append(_cte(tokens, body + 1, main - 1))
            for clause, last_word in ("search", "set"), ("cycle", "using"):
                if at(tokens, main).key == clause:
                    main = find(tokens, main, last_word) + 2
            if at(tokens, main).key != ",":
                break
        main = _skip_brackets(tokens, main)
    return [Part(at(tokens, main).key, main, len(tokens)), *ctes]


def explained(tokens: Sequence[Token]) -> Explained:
    start = 1
    has_options = at(tokens, 1).key == "(" and at(tokens, 2).key not in QUERIES | {"with", "("}
    if has_options:
        start = after_group(tokens, 1)
    while at(tokens, start).key in (*_ANALYZE, "verbose"):
        start += 1
    after_analyze = [at(tokens, place + 1).value for place in range(start) if tokens[place].value in _ANALYZE]
    return Explained(start, is_run=any(value not in ("false", "off", "0") for value in after_analyze))


def makes_a_table(tokens: Sequence[Token], outline: Sequence[Part]) -> bool:
    """Whether it has an INTO other than that of an INSERT or a MERGE."""
    after_verbs = {part.start + 1 for part in outline if part.verb in ("insert", "merge")}
    return any(
        token.key == "into" and place not in after_verbs and not is_label(tokens, place)
        for place, token in enumerate(tokens)
    )


def _cte(tokens: Sequence[Token], start: int, end: int) -> Part:
    start = _skip_brackets(tokens, start)
    if at(tokens, start).key == "with":
        # `WITH a AS (WITH b AS (…) DELETE …)`: the verb follows the inner list.
        while (start := find(tokens, start + 1, ")", *QUERIES, *ROW_CHANGES)) < end:
            if tokens[start - 1].key == ")":
                break
    return Part(at(tokens, start).key if start < end else "select", start, end)


def _skip_brackets(tokens: Sequence[Token], index: int) -> int:
    while at(tokens, index).key == "(":
        index += 1
    return index
