"""A list as a parameter's value. It may be meant as an array, as JSON or as a vector, and the SQL around it decides."""

import re
from collections.abc import Sequence
from typing import Self

from sql_helper.errors import Code, Error
from sql_helper.sql.keywords import words
from sql_helper.sql.quote import bare_name
from sql_helper.sql.tokens import Token, after_group, at, dotted_name

# The oids of int4[], numeric[] and bool[], each with how its elements are written. Any other list is a text[].
_ARRAY_TYPES = {1007: r"-?\d{1,9}", 1231: r"[-+.\deE]+", 1000: "true|false"}
_TEXT_ARRAY = 1009
_JSON_TYPES = words("json jsonb")
_WRITTEN_AS_JSON = _JSON_TYPES | words("vector halfvec")
_TEXT_TYPES = words("text varchar char character bpchar name citext")
_IN_A_TYPES_NAME = words("precision varying with without time zone")


class ListValue(str):
    """Its text is JSON, which is also how a vector is written."""

    as_array: str

    def __new__(cls, as_json: str, as_array: str) -> Self:
        value = super().__new__(cls, as_json)
        value.as_array = as_array
        return value

    @property
    def array_type(self) -> int:
        elements = set(re.findall(r"[^][, ]+", self)) - {"null"}
        for oid, form in _ARRAY_TYPES.items():
            if elements and all(re.fullmatch(form, element) for element in elements):
                return oid
        return _TEXT_ARRAY


def use_any(placeholder: str) -> str:
    return f"To compare with a list, write = ANY ({placeholder}), or <> ALL ({placeholder}) for none of it."


def how_to_use(placeholder: str) -> str:
    cast = f"Where an array is wanted, cast it, as in {placeholder}::uuid[]."
    return f"{placeholder} is a list. {use_any(placeholder)} ANY also follows LIKE and ~. {cast}"


def in_plain_form(value: ListValue, tokens: Sequence[Token], place: int) -> str:
    """The text that the placeholder there plainly takes. If only PostgreSQL can tell, the value stays as it is."""
    placeholder = tokens[place].value
    before = at(tokens, place - 1).key
    if before == "(":
        before = at(tokens, place - 2).key
    if before == "in":
        raise _refused(f"{placeholder} is a list, and IN takes one value for each placeholder", use_any(placeholder))
    is_cast = at(tokens, place + 1).key == "::" or (before == "cast" and at(tokens, place + 1).key == "as")
    if not is_cast:
        return value.as_array if before in ("any", "all", "some") else value
    type_name, is_array = _type_at(tokens, place + 2)
    if is_array and type_name in _JSON_TYPES:
        advice = f"Write ARRAY(SELECT jsonb_array_elements({placeholder}))."
        raise _refused(f"{placeholder} is a list, and its strings could be taken for JSON", advice)
    if is_array:
        return value.as_array
    if type_name in _TEXT_TYPES:
        raise _refused(f"{placeholder} is a list, and as {type_name} it would be one string", how_to_use(placeholder))
    return str(value) if type_name in _WRITTEN_AS_JSON else value


def _type_at(tokens: Sequence[Token], place: int) -> tuple[str, bool]:
    """The first word of its name, without a schema, and whether it is an array of that."""
    name, end = dotted_name(tokens, place)
    while at(tokens, end).key == "(" or at(tokens, end).key in _IN_A_TYPES_NAME:
        end = after_group(tokens, end) if at(tokens, end).key == "(" else end + 1
    return bare_name(name), at(tokens, end).key in ("[", "array")


def _refused(message: str, advice: str) -> Error:
    return Error(Code.INVALID_ARGUMENT, message, next_step=advice)
