"""Reads the conditions of a plan, as PostgreSQL prints them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sql_helper.sql import quote
from sql_helper.sql.tokens import Token, after_group, at, find, tokenize

_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "@@": "@@", "&&": "&&"}
_OPERATORS = *_MIRRORED, "~~", "~~*", "@>", "?", "is"
# A varchar is compared as text, which its index allows for.
_AS_TEXT = re.compile(r'\((\w+|"(?:[^"]|"")+")\)::text')


@dataclass(frozen=True)
class Predicate:
    """One side is about the scanned table alone, and the other is fixed for the scan."""

    expression: str
    """Without the table's alias."""
    column: str
    operator: str
    value: str

    def is_plain(self, column_type: str) -> bool:
        cast = _AS_TEXT.fullmatch(self.expression)
        return self.expression == quote.identifier(self.column) or bool(cast and column_type.startswith("varchar"))


def predicates(condition: str, alias: str) -> list[Predicate]:
    found = []
    for part in _conjuncts(tokenize(condition)):
        split = find(part, 0, *_OPERATORS)
        if split == len(part) or find(part, 0, "or") < len(part):
            continue
        left, operator, right = part[:split], part[split].key, part[split + 1 :]
        if _columns(right, alias) and operator in _MIRRORED:
            left, operator, right = right, _MIRRORED[operator], left
        if (columns := _columns(left, alias)) and right and not _columns(right, alias):
            value = condition[right[0].start : right[-1].end]
            found.append(Predicate(_without_alias(condition, left, alias), columns[0], operator, value))
    return found


def alternatives(condition: str, alias: str) -> Iterator[list[list[Predicate]]]:
    """For each OR that the condition requires, the predicates of each of its sides."""
    for part in _conjuncts(tokenize(condition)):
        sides = list(_split(part, "or"))
        if len(sides) > 1:
            yield [predicates(condition[side[0].start : side[-1].end], alias) for side in sides]


def sort_key(key: str) -> tuple[str, str] | None:
    """The column, and the key without its table's alias. None unless it is a bare column with a direction."""
    tokens = tokenize(key)
    is_column = len(tokens) > 2 and tokens[1].key == "."
    if not is_column or any(token.key not in ("desc", "nulls", "first", "last") for token in tokens[3:]):
        return None
    return tokens[2].value, _without_alias(key, tokens, tokens[0].value)


def _without_alias(sql: str, tokens: Sequence[Token], alias: str) -> str:
    pieces, done = [], tokens[0].start
    for index, token in enumerate(tokens):
        if token.is_name and token.value == alias and at(tokens, index + 1).key == ".":
            pieces.append(sql[done : token.start])
            done = tokens[index + 1].end
    return "".join(pieces) + sql[done : tokens[-1].end]


def _columns(tokens: Sequence[Token], alias: str) -> list[str]:
    starts = (i for i, token in enumerate(tokens) if token.is_name and token.value == alias)
    return [tokens[i + 2].value for i in starts if at(tokens, i + 1).key == "." and at(tokens, i + 2).is_name]


def _conjuncts(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    while at(tokens, 0).key == "(" and after_group(tokens, 0) == len(tokens):
        tokens = tokens[1:-1]
    if find(tokens, 0, "and") == len(tokens):
        yield tokens
        return
    for part in _split(tokens, "and"):
        yield from _conjuncts(part)


def _split(tokens: Sequence[Token], word: str) -> Iterator[Sequence[Token]]:
    start = 0
    while start < len(tokens):
        end = find(tokens, start, word)
        yield tokens[start:end]
        start = end + 1
