"""A list as a parameter's value. It may be meant as an array, as JSON or as a vector, and the SQL around it decides."""

from collections.abc import Sequence
from typing import Self

from sql_helper.errors import Code, Error
from sql_helper.sql.tokens import Token, at, dotted_name


class ListValue(str):
    """Its text is JSON, which is also how a vector is written."""

    as_array: str

    def __new__(cls, as_json: str, as_array: str) -> Self:
        value = super().__new__(cls, as_json)
        value.as_array = as_array
        return value


def use_any(placeholder: str) -> str:
    return f"To compare with a list, write = ANY ({placeholder}), or <> ALL ({placeholder}) for none of it."


def in_plain_form(value: ListValue, tokens: Sequence[Token], place: int) -> str:
    """The text that the placeholder there plainly takes. If only PostgreSQL can tell, the value stays as it is."""
    if at(tokens, place + 1).key == "::":
        _, end = dotted_name(tokens, place + 2)
        is_array = "[" in (at(tokens, end).key, at(tokens, end + 1).key) or at(tokens, end).key == "array"
        if is_array:
            return value.as_array
        return value if at(tokens, end).key == "(" else str(value)
    before = at(tokens, place - 2 if at(tokens, place - 1).key == "(" else place - 1).key
    if before == "in":
        raise Error(
            Code.INVALID_ARGUMENT,
            f"{tokens[place].value} is a list, and IN takes one value for each placeholder",
            next_step=use_any(tokens[place].value),
        )
    return value.as_array if before in ("any", "all", "some") else value
