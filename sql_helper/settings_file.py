"""Reads the TOML file, and fills in its variables. What its keys mean is for `settings.py`."""

import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sql_helper.dsn import variables
from sql_helper.errors import Code, Error

_NEEDS_QUOTES = "Text needs quotes, and 'single' ones if it has a backslash."
_PASTED_MARKS = {
    "\0": "Save it as UTF-8.",
    "```": "Remove the ``` lines of its Markdown fence.",
    "\xa0": "It has non-breaking spaces. Retype them as plain ones.",
    "“": "It has curly quotes. Retype them as straight ones.",
}


def read(file: Path) -> dict[str, Any]:
    try:
        text = file.expanduser().read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as failure:
        raise invalid_setting(f"cannot read {file}: {failure.strerror}", "Give its absolute path.") from None
    except UnicodeDecodeError:
        raise invalid_setting(f"{file} is not in UTF-8", "Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as failure:
        advice = next((fix for mark, fix in _PASTED_MARKS.items() if mark in text), _NEEDS_QUOTES)
        raise invalid_setting(f"{file} is not valid TOML: {failure}", advice) from None


def variables_in(file: Path) -> list[str]:
    """The names of those that a TOML file takes from the environment."""
    return variables.names_in(repr(read(file)))


def filled_in(values: Mapping[str, Any]) -> dict[str, Any]:
    filled = {}
    for key, value in values.items():
        if key == "password_command":
            with suppress(ValueError):  # `Settings` will report it
                value = split_command(value)  # first, so that a variable's value stays one word
        else:  # a command may hand ${NAME:-default} to a shell
            variables.check_for_defaults(str(value))
        if isinstance(value, list):
            value = [variables.fill(item) if isinstance(item, str) else item for item in value]
        filled[key] = variables.fill(value) if isinstance(value, str) else value
    return filled


@contextmanager
def about(where: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.message = f"{where}: {error.message}"
        raise


def split_command(value: object) -> object:
    if not isinstance(value, str):
        return value
    # On Windows a backslash is part of a path.
    return shlex.split(value.replace("\\", "\\\\") if os.name == "nt" else value)


def invalid_setting(message: str, advice: str | None = None) -> Error:
    return Error(Code.INVALID_SETTING, message, next_step=advice)
