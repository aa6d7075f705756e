"""Tells the columns and the values that we do not show unasked."""

import re
from collections.abc import Iterable, Mapping

from sql_helper.caching import cached
from sql_helper.text import private_words as known
from sql_helper.text import words

_PRIVATE_VALUE = re.compile(
    r"""
    \w@[\w-]+\.\w                                   # an email address, or a URL with a password
    | ^(sk|pk|rk)_(live|test)_ | ^gh[pousr]_ | ^xox[bpa]- | ^AKIA | ^eyJ | -----BEGIN   # well-known keys
    | ^\$(2[aby]|argon2)                            # a password's hash
    | ^(?=.*\d)[A-Za-z0-9+/=]{32,}$                 # any other key
    | ^\+\d[\d\ ()-]{7,}$                           # a phone number
    | ^\d{3}-\d\d-\d{4}$                            # a US social security number
    """,
    re.VERBOSE,
)
_RECORD = re.compile(
    r"""
    ^\s*(\[\s*)?\{\s*["'] | ^--- | ^<[?\w] | ^a:\d+:\{    # JSON, YAML, XML, PHP
    | ^\([^,]*,.*\)$                                      # a row as text
    | (pass|pwd|secret|token)\w*["']?\s*[:=]
    """,
    re.VERBOSE | re.IGNORECASE,
)


@cached(most=65536)
def is_secret(table: str, column: str) -> bool:
    if _names_a_secret(column):
        return True
    last_word = words.split(column)[-1:]
    if known.SETTINGS.intersection(words.split(table)) and known.SETTING_VALUES.intersection(last_word):
        return True
    return _names_a_secret(table) and known.ABOUT_A_SECRET.isdisjoint(last_word)


@cached(most=65536)
def is_personal(table: str, column: str) -> bool:
    parts = words.split(column)
    if is_a_contact(column) or known.PERSONAL.intersection(parts) or known.PERSONAL_PARTS.search("".join(parts)):
        return True
    owners = {*words.split(table)[-1:], *parts[-2:-1]}
    if known.PEOPLE & owners and known.NAME.intersection(parts[-1:]):
        return True
    return "address" in words.split(table) and parts[:1] == ("line",)


def is_a_contact(column: str) -> bool:
    """Whether it holds addresses or numbers, where a value that differs a little is another person's."""
    return bool(known.CONTACT.intersection(words.split(column)))


def holds_anything(column: str, neighbours: Iterable[str]) -> bool:
    """As `meta_value` does beside `meta_key`, which tells for each row what it is."""
    if words.split(column)[-1:] not in (("value",), ("val",)):
        return False
    return any(words.split(name)[-1:] in (("key",), ("field",), ("attribute",)) for name in neighbours)


def made_of(columns: Iterable[str], inputs: Mapping[str, bool]) -> frozenset[str]:
    """A view's columns that may be private ones under another name. `inputs` tells which of those that it reads are."""
    if not any(inputs.values()):
        return frozenset()
    return frozenset(name for name in columns if inputs.get(name, True))


def looks_private(value: str) -> bool:
    """Whatever its column is called."""
    return bool(_PRIVATE_VALUE.search(value)) or is_a_record(value)


def is_a_record(value: str) -> bool:
    """Many fields in one text, of which any may be a secret."""
    return bool(_RECORD.search(value))


def _names_a_secret(name: str) -> bool:
    parts = words.split(name)
    if known.SECRET.intersection(parts):
        return True
    return bool(known.SECRET_PARTS.search(words.folded(name)) or known.SECRET_PHRASES.search(" ".join(parts)))
