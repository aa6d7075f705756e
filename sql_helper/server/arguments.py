"""A tool's arguments: flat schemas that every host accepts, and decoding of what hosts really send."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sql_helper.errors import Code, Error
from sql_helper.sql.lists import ListValue
from sql_helper.text.near import did_you_mean

_BETWEEN_COMMAS = re.compile(r'(?:"[^"]*"|[^,])+')
# n8n adds these to every call.
_ADDED_BY_HOSTS = "toolCallId", "sessionId", "action", "chatInput"


class WrittenNumber(float):
    """A JSON number that remembers its digits, since a float would round a parameter such as 0.1234567890123456789."""

    text: str

    def __new__(cls, text: str) -> "WrittenNumber":
        number = super().__new__(cls, text)
        number.text = text
        return number


@dataclass(frozen=True)
class Argument:
    name: str
    description: str = ""
    _: KW_ONLY
    required: bool = False

    def schema(self) -> dict[str, Any]:
        raise NotImplementedError

    def decode(self, value: object) -> object:
        raise NotImplementedError

    def is_absent(self, value: object) -> bool:
        """Hosts and models fill an optional argument with null, with its name as text, or with an empty string."""
        return value is None or value == "null" or (value == "" and not self.required)

    def invalid(self, expected: str) -> Error:
        return Error(Code.INVALID_ARGUMENT, f"{self.name} must be {expected}")


@dataclass(frozen=True)
class Text(Argument):
    choices: Sequence[str] = ()

    def schema(self) -> dict[str, Any]:
        if self.choices:
            return {"type": "string", "enum": list(self.choices)}
        return {"type": "string"}

    def is_absent(self, value: object) -> bool:
        could_be_meant = value == "null" and (not self.choices or value in self.choices)
        return super().is_absent(value) and not could_be_meant

    def decode(self, value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.invalid("a string")
        if not self.choices:
            return str(value)
        if value in self.choices:
            return str(value)
        for choice in self.choices:
            if choice.lower() == str(value).strip().lower():
                return choice
        raise self.invalid("one of: " + ", ".join(self.choices))


@dataclass(frozen=True)
class Number(Argument):
    minimum: int = 0
    maximum: float = math.inf
    whole: bool = True

    def schema(self) -> dict[str, Any]:
        return {"type": "integer" if self.whole else "number"}

    def decode(self, value: object) -> float:
        number = math.nan
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                number = float(value)
        is_in_range = self.minimum <= number <= self.maximum and number < math.inf
        if is_in_range and not self.whole:
            return number
        if is_in_range and number.is_integer():
            return int(number)
        kind = "a whole number" if self.whole else "a number"
        upper = "or more" if self.maximum == math.inf else f"to {self.maximum:g}"
        raise self.invalid(f"{kind}, {self.minimum} {upper}")


@dataclass(frozen=True)
class Flag(Argument):
    def schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def decode(self, value: object) -> bool:
        word = str(value).strip().lower()
        if word not in ("true", "false", "1", "0"):
            raise self.invalid("true or false")
        return word in ("true", "1")


@dataclass(frozen=True)
class Values(Argument):
    """Values for placeholders, each as text or NULL. An object becomes JSON."""

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string"}}

    def decode(self, value: object) -> list[str | None]:
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value, parse_float=WrittenNumber, parse_int=WrittenNumber)
        if not isinstance(value, list):
            raise self.invalid('an array, such as ["42", "2025-01-31"]')
        try:
            return [ListValue(_json(item), _array(item)) if isinstance(item, list) else _text(item) for item in value]
        except RecursionError:
            raise self.invalid("less deeply nested") from None


@dataclass(frozen=True)
class Names(Values):
    def decode(self, value: object) -> list[str | None]:
        if isinstance(value, str) and not value.lstrip().startswith('["'):
            without_brackets = value.strip().removeprefix("[").removesuffix("]")
            value = _BETWEEN_COMMAS.findall(without_brackets)
        names = super().decode(value)
        is_nested = isinstance(value, list) and any(isinstance(item, list | dict) for item in value)
        if is_nested or not all(name and name.strip() for name in names):
            raise self.invalid("an array of names")
        return names


def _text(item: object) -> str | None:
    return item if item is None or isinstance(item, str) else _json(item)


def _json(item: object) -> str:
    """json.dumps would round a number."""
    if isinstance(item, list):
        return "[" + ", ".join(map(_json, item)) + "]"
    if isinstance(item, dict):
        return "{" + ", ".join(f"{_json(key)}: {_json(value)}" for key, value in item.items()) + "}"
    return item.text if isinstance(item, WrittenNumber) else json.dumps(item, ensure_ascii=False)


def _array(item: object) -> str:
    """As PostgreSQL writes an array, or an element of one."""
    if isinstance(item, list):
        return "{" + ",".join(map(_array, item)) + "}"
    text = _text(item)
    return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def object_schema(arguments: Sequence[Argument]) -> dict[str, Any]:
    properties = {}
    for argument in arguments:
        properties[argument.name] = argument.schema()
        if argument.description:
            properties[argument.name]["description"] = argument.description
    schema = {"type": "object", "properties": properties}
    required = [argument.name for argument in arguments if argument.required]
    return {**schema, "required": required} if required else schema


def decode(arguments: Sequence[Argument], given: Mapping[str, object]) -> dict[str, object]:
    known = {argument.name: argument for argument in arguments}
    for name in given:
        if name not in known and name not in _ADDED_BY_HOSTS:
            raise Error(
                Code.INVALID_ARGUMENT,
                f"unknown argument {name[:100]}",
                next_step=f"{did_you_mean(name, known)} This tool takes: {', '.join(known)}.",
            )
    values = {}
    for name, argument in known.items():
        value = given.get(name)
        if not argument.is_absent(value):
            values[name] = argument.decode(value)
        elif argument.required:
            raise Error(Code.INVALID_ARGUMENT, f"{name} is required")
    return values
