"""Finds the `$n` that stand for the call's values, and checks that the two match."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql.keywords import words
from sql_helper.sql.statement import Params, Statement, check_text, split_script
from sql_helper.sql.tokens import Token, at, find, is_label
from sql_helper.text.wording import count

# Their arguments may be of any type, so they give PostgreSQL nothing to infer one from.
_TAKE_ANY_TYPE = words("""
    concat concat_ws format num_nulls num_nonnulls json_build_object jsonb_build_object json_build_array
    jsonb_build_array json_object_agg jsonb_object_agg
""")
_NULL_TESTS = ["is", "null"], ["is", "not", "null"], ["isnull"], ["notnull"]


class Placeholder(NamedTuple):
    number: int
    place: int
    """The index of its token."""


def parse(sql: str, params: Params = (), *, values_optional: bool = False) -> list[Statement]:
    """The statements of a caller's SQL. With `values_optional`, a call may give no values at all."""
    statements = split_script(sql, params)
    if params or ("$" in sql and not values_optional):
        _check_values(statements, params)
    return statements


def placeholders(statement: Statement) -> list[Placeholder]:
    tokens = statement.tokens[: _own_parameters_start(statement.tokens)]
    return [Placeholder(int(token.value[1:10]), place) for place, token in enumerate(tokens) if token.kind == "param"]


def in_null_tests(statement: Statement, found: Sequence[Placeholder]) -> set[Placeholder]:
    """Those that are the whole operand of IS NULL or IS NOT NULL, where their type makes no difference."""
    tokens = statement.tokens
    tested = set()
    for placeholder in found:
        before = at(tokens, placeholder.place - 1)
        after = [token.key for token in tokens[placeholder.place + 1 : placeholder.place + 4]]
        if before.kind != "operator" and any(after[: len(test)] == test for test in _NULL_TESTS):
            tested.add(placeholder)
    return tested


def in_untyped_arguments(statement: Statement, found: Sequence[Placeholder]) -> set[Placeholder]:
    """Those that are a whole argument of a function such as concat()."""
    tokens = statement.tokens
    callees = [""]
    places = set()
    for place, token in enumerate(tokens):
        if token.key in ("(", "["):
            callees.append(at(tokens, place - 1).key)
        elif token.key in (")", "]") and len(callees) > 1:
            callees.pop()
        elif callees[-1] in _TAKE_ANY_TYPE:
            is_whole_argument = tokens[place - 1].key in ("(", ",") and at(tokens, place + 1).key in (",", ")")
            if is_whole_argument:
                places.add(place)
    return {placeholder for placeholder in found if placeholder.place in places}


def word_before(statement: Statement, placeholder: Placeholder) -> Token | None:
    """The key word that it directly follows, if any."""
    place = placeholder.place - 1
    token = at(statement.tokens, place)
    return token if token.kind == "word" and not is_label(statement.tokens, place) else None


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
        raise Error(
            Code.INVALID_ARGUMENT,
            f"{given}, but sql does not use ${min(unused)}",
            next_step="Write placeholders as $1, $2 (not ?, %s or :name), with no quotes around them.",
        )
    for number, value in enumerate(params, 1):
        check_text(f"parameter ${number}", value or "")
