"""Reads the conditions of a plan, as PostgreSQL prints them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sql_helper.sql import quote
from sql_helper.sql.splice import Edit, splice
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, after_group, at, dotted_name, find, string_value, tokenize

HAS_ELEMENT = "= ANY"
"""The operator of `value = ANY (column)`."""

_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "@@": "@@", "&&": "&&"}
_OPERATORS = *_MIRRORED, "~~", "~~*", "@>", "?", "is"
# A varchar is compared as text, which its index allows for.
_AS_TEXT = re.compile(r'\((\w+|"(?:[^"]|"")+")\)::text(\[\])?')
_SIMPLE_ARRAY = re.compile(r'\{([^"{}\\]+)\}')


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

    @property
    def is_null_test(self) -> bool:
        return (self.operator, self.value) == ("is", "NULL")

    @property
    def literals(self) -> list[str]:
        """The constant that it compares with, or those of an IN list. Empty for any other value."""
        tokens = [token for token in tokenize(self.value) if token.key != "("]
        is_list = tokens[0].key == "any"
        first = 1 if is_list else 0
        constant, after = at(tokens, first), at(tokens, first + 1)
        text = string_value(constant) if constant.kind == "string" else constant.value
        if text is None or constant.kind not in ("string", "number") or after.key not in ("::", ""):
            return []
        if not is_list:
            return [text]
        elements = _SIMPLE_ARRAY.fullmatch(text)
        return elements[1].split(",") if elements else []


def predicates(condition: str, alias: str) -> list[Predicate]:
    found = (_predicate(condition, part, alias) for part in _conjuncts(tokenize(condition)))
    return [predicate for predicate in found if predicate]


def conjuncts(condition: str) -> list[str]:
    return [condition[part[0].start : part[-1].end] for part in _conjuncts(tokenize(condition)) if part]


def alternatives(condition: str, alias: str) -> Iterator[list[list[Predicate]]]:
    """For each OR that the condition requires, the predicates of each of its sides."""
    for part in _conjuncts(tokenize(condition)):
        sides = list(_split(part, "or"))
        if len(sides) > 1:
            yield [predicates(condition[side[0].start : side[-1].end], alias) for side in sides]


def as_containment(statement: Statement, column: str, array_type: str) -> str | None:
    """The statement with `column @> ARRAY[value]` for its one `value = ANY (column)`, if that value is a simple one."""
    tokens, script = statement.tokens, statement.script
    edits = []
    for place, value in enumerate(tokens):
        if [token.key for token in tokens[place + 1 : place + 4]] != ["=", "any", "("]:
            continue
        name, end = dotted_name(tokens, place + 4)
        if name[-1:] != [column] or at(tokens, end).key != ")":
            continue
        stands_alone = at(tokens, place - 1).key in ("where", "and", "on", "(")
        if not stands_alone or value.kind not in ("string", "number", "param"):
            return None
        array = script[tokens[place + 4].start : tokens[end - 1].end]
        edits.append(Edit(value.start, tokens[end].end, f"{array} @> ARRAY[{value.value}]::{array_type}"))
    return splice(statement, edits).text if len(edits) == 1 else None


def _predicate(condition: str, tokens: Sequence[Token], alias: str) -> Predicate | None:
    is_negated = at(tokens, 0).key == "not"
    operand = tokens[1:] if is_negated else tokens
    if len(operand) == len(["alias", ".", "column"]) and _columns(tokens, alias):  # a Boolean column, alone
        column = tokens[-1].value
        return Predicate(quote.identifier(column), column, "=", "false" if is_negated else "true")
    split = find(tokens, 0, *_OPERATORS)
    if split == len(tokens) or find(tokens, 0, "or") < len(tokens):
        return None
    left, operator, right = tokens[:split], tokens[split].key, tokens[split + 1 :]
    if _columns(right, alias) and operator in _MIRRORED:
        left, operator, right = right, _MIRRORED[operator], left
    columns = _columns(left, alias)
    if not columns or not right or _columns(right, alias):
        return None
    if operator == "=" and left[0].key == "any":
        left, operator = left[2:-1], HAS_ELEMENT
    value = condition[right[0].start : right[-1].end]
    return Predicate(_without_alias(condition, left, alias), columns[0], operator, value)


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
