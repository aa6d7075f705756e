"""Finds the `$n` that stand for the call's values, and checks that the two match."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql import habits
from sql_helper.sql.lists import ListValue, in_plain_form
from sql_helper.sql.statement import Params, Statement, check_text, split_script
from sql_helper.sql.tokens import Token, find
from sql_helper.text.wording import count


class Placeholder(NamedTuple):
    number: int
    place: int
    """The index of its token."""


def parse(sql: str, params: Params = (), *, values_optional: bool = False) -> list[Statement]:
    """The statements of a caller's SQL. With `values_optional`, a call may give no values at all."""
    statements = split_script(sql, params)
    if params or ("$" in sql and not values_optional):
        _check_values(statements, params)
    if any(isinstance(value, ListValue) for value in params):
        params = _with_lists_in_plain_form(statements, params)
        return [replace(statement, params=params) for statement in statements]
    return statements


def placeholders(statement: Statement) -> list[Placeholder]:
    tokens = statement.tokens[: _own_parameters_start(statement.tokens)]
    return [Placeholder(int(token.value[1:10]), place) for place, token in enumerate(tokens) if token.kind == "param"]


def _with_lists_in_plain_form(statements: Sequence[Statement], params: Params) -> Params:
    values = list(params)
    for statement in statements:
        for number, place in placeholders(statement):
            value = values[number - 1]
            if isinstance(value, ListValue):
                values[number - 1] = in_plain_form(value, statement.tokens, place)
    return values


def _own_parameters_start(tokens: Sequence[Token]) -> int:
    """In a function's body and in PREPARE, `$n` is a parameter of what is being defined."""
    heading = [token.key for token in tokens[:4] if token.key not in ("or", "replace")][:2]
    if heading in (["create", "function"], ["create", "procedure"]):
        return find(tokens, find(tokens, 0, "("), "return", "atomic")
    return 0 if heading[:1] == ["prepare"] else len(tokens)


def _check_values(statements: Sequence[Statement], params: Params) -> None:
    given = f"params has {count(len(params), 'value')}"
    unused = set(range(1, len(params) + 1))
    for statement in statements:
        for number, place in placeholders(statement):
            unused.discard(number)
            if not 1 <= number <= len(params):
                raise Error(
                    Code.INVALID_ARGUMENT,
                    f"sql uses ${number}, but {given}",
                    place=statement.place(statement.tokens[place].start - statement.start),
                    next_step="Give one value in params for each of $1, $2 and so on. Only review_sql does without.",
                )
    if unused:
        is_about_an_interval = any(token.key == "interval" for statement in statements for token in statement.tokens)
        interval = f" {habits.INTERVAL}" if is_about_an_interval else ""
        raise Error(
            Code.INVALID_ARGUMENT,
            f"{given}, but sql does not use ${min(unused)}",
            next_step=f"Write placeholders as $1, $2 (not ?, %s or :name), with no quotes around them.{interval}",
        )
    for number, value in enumerate(params, 1):
        check_text(f"parameter ${number}", value or "")
