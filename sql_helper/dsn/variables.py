"""`${NAME}` in a setting: filled in where we can, and named where a host or a shell should have done so."""

import os
import re
from collections.abc import Callable
from urllib.parse import quote

from sql_helper.errors import Code, Error

_OURS = re.compile(r"\$(\$?)\{(?:env:)?([A-Za-z_]\w*)\}")
_WITH_DEFAULT = re.compile(r"(?<!\$)\$\{(?:env:)?([A-Za-z_]\w*):?[-=?+][^}]*\}")
_IN_BRACES = r"\$\{\{? ?[A-Za-z_][\w.:-]*(?::-[^}]*)? ?\}\}?"
# A password may well start with $, so without braces only a name that is plainly a variable's counts.
_PLAINLY_A_NAME = r"(?:[A-Z]+(?:_[A-Z0-9]+)+|PG[A-Z]{4,}|PASSWORD)"
_BARE = rf"\$(?:env:)?{_PLAINLY_A_NAME}|%{_PLAINLY_A_NAME}%"
_WHOLE = re.compile(rf"{_IN_BRACES}|{_BARE}")
_AS_A_PART = re.compile(rf"""{_IN_BRACES}|(?<![^:/@=\s'"])(?:{_BARE})(?![^:/@?&\s'"])""")


def names_in(text: str) -> list[str]:
    return [name for escape, name in _OURS.findall(text) if not escape]


def fill(text: str, write: Callable[[str], str] = str) -> str:
    """`write` puts a value in the form that the text needs. `$${NAME}` stands for `${NAME}` itself."""

    def replacement(found: re.Match[str]) -> str:
        is_escaped, name = found.groups()
        return write(found[0][1:] if is_escaped else _value_of(name))

    return _OURS.sub(replacement, text)


def fill_connection_string(text: str) -> str:
    """Each value stays one value, whatever marks it holds. Only a variable at the very start may be a URL."""
    check_for_defaults(text)
    text = text.strip()
    leading = _OURS.match(text)
    start, rest = "", text
    if leading:
        start, rest = fill(leading[0]), text[leading.end() :]
    if "://" in start + rest:
        return start + fill(rest, lambda value: quote(value, safe=""))
    return start + fill(rest, lambda value: re.sub(r"(\W)", r"\\\1", value))


def is_reference(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text.strip()))


def check_for_defaults(text: str) -> None:
    """The default itself is not shown, as it could be a password."""
    found = _WITH_DEFAULT.search(text)
    if found:
        message = f"the variable {found[1]} is given a default, and defaults are not supported"
        raise Error(Code.INVALID_SETTING, message, next_step=f"Write ${{{found[1]}}} and set it, or write the value.")


def check_variable(name: str) -> None:
    """Raises if this variable of the environment only refers to another."""
    if is_reference(os.environ.get(name, "")):
        raise _unexpanded(name, os.environ[name].strip())


def check_connection_string(text: str) -> None:
    found = _AS_A_PART.search(text)
    if found:
        error = _unexpanded("the connection string", found[0])
        error.hint = "If that really is part of a value in a URL, write $ as %24 and % as %25."
        raise error


def _value_of(name: str) -> str:
    check_variable(name)
    if not os.environ.get(name):
        raise Error(
            Code.INVALID_SETTING,
            f"the variable {name} is {'empty' if name in os.environ else 'not set'}",
            next_step="Set it in the env of the host's entry: a host passes on few of your shell's variables.",
        )
    return os.environ[name]


def _unexpanded(where: str, reference: str) -> Error:
    without_default = re.sub(r":-[^}]*", "", reference)  # which could be a password
    return Error(
        Code.INVALID_SETTING,
        f"{where} holds the variable {without_default}, which was not expanded",
        next_step="Set it where the host starts, or write the value itself, as some hosts expand nothing. "
        "In a TOML file, ${NAME} always works.",
    )
