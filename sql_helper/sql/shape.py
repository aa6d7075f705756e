"""The outline of a statement: what it and its CTEs do."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.sql.keywords import words
from sql_helper.sql.tokens import Token, after_group, at, find, is_label

QUERIES = words("select values table")
ROW_CHANGES = words("insert update delete merge")


@dataclass(frozen=True)
class Step:
    """The main statement or one of its CTEs, as a span of tokens."""

    verb: str
    start: int
    end: int


def steps(tokens: Sequence[Token], start: int = 0) -> list[Step]:
    """The main statement, then its CTEs. PostgreSQL lets only this outermost level change rows."""
    ctes = []
    main = _skip_brackets(tokens, start)
    if at(tokens, main).key == "with":
        while (body := find(tokens, find(tokens, main + 1, "as") + 1, "(")) < len(tokens):
            main = after_group(tokens, body)
            ctes.append(_cte(tokens, body + 1, main - 1))
            for clause, last in ("search", "set"), ("cycle", "using"):
                if at(tokens, main).key == clause:
                    main = find(tokens, main, last) + 2
            if at(tokens, main).key != ",":
                break
        main = _skip_brackets(tokens, main)
    return [Step(at(tokens, main).key, main, len(tokens)), *ctes]


def explained(tokens: Sequence[Token]) -> tuple[int, bool]:
    """Where the statement under an EXPLAIN starts, and whether it would be run."""
    index = 1
    if at(tokens, 1).key == "(" and at(tokens, 2).key not in QUERIES | {"with", "("}:
        index = after_group(tokens, 1)
    while at(tokens, index).key in ("analyze", "analyse", "verbose"):
        index += 1
    runs = any(
        tokens[i].value in ("analyze", "analyse") and at(tokens, i + 1).value not in ("false", "off", "0")
        for i in range(index)
    )
    return index, runs


def intos(tokens: Sequence[Token]) -> list[int]:
    """Where INTO stands as a key word."""
    return [index for index, token in enumerate(tokens) if token.key == "into" and not is_label(tokens, index)]


def _cte(tokens: Sequence[Token], start: int, end: int) -> Step:
    start = _skip_brackets(tokens, start)
    if at(tokens, start).key == "with":
        # `WITH a AS (WITH b AS (…) DELETE …)`: the verb follows the inner list.
        while (start := find(tokens, start + 1, ")", *QUERIES, *ROW_CHANGES)) < end:
            if tokens[start - 1].key == ")":
                break
    return Step(at(tokens, start).key if start < end else "select", start, end)


def _skip_brackets(tokens: Sequence[Token], index: int) -> int:
    while at(tokens, index).key == "(":
        index += 1
    return index
