"""Takes secrets out of what another program wrote, before it is shown."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise

from sql_helper.dsn import syntax, variables
from sql_helper.errors import Error

_SECRET_NAME = re.compile("PASS(?!FILE)|_PWD|TOKEN|SECRET|KEY|AUTH|CREDENTIAL", re.IGNORECASE)
# To the line's last @, or its end: a password may hold anything, spaces too.
_SECRET_TEXT = re.compile(r"(?<=://)\S*?:.*(?=@)|(?:(?<=password=)|(?<=token=)|(?<=bearer )).+", re.IGNORECASE)
_MASK = "***"


def masked(text: str, words: Iterable[str], env: Mapping[str, str]) -> str:
    """`words` and `env` are what the program was started with."""
    for secret in sorted(_secrets_in(list(words), env), key=len, reverse=True):
        # A variable that stands where a secret should is the very thing to show, unless it has a default.
        if ":-" in secret or not variables.is_reference(secret):
            text = text.replace(secret, _MASK)
    return _SECRET_TEXT.sub(_MASK, text)


def _secrets_in(words: list[str], env: Mapping[str, str]) -> set[str]:
    secrets = {value for name, value in env.items() if _SECRET_NAME.search(name)}
    for word in words:
        option, _, value = word.partition("=")
        if _SECRET_NAME.search(option):
            secrets.add(value)
    for option, value in pairwise(words):
        if option.startswith("-") and _SECRET_NAME.search(option):
            secrets.add(value)
    for value in [*words, *env.values()]:
        secrets.update(_SECRET_TEXT.findall(value))
        with suppress(Error):
            secrets.update(secret for key, secret in syntax.pairs(value) if "password" in key.lower())
    return secrets - {""}
