"""From a token's claims to a person, and the databases that they may use."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations

from sql_helper.account import Account
from sql_helper.server.http.signin.tokens import Claims
from sql_helper.settings import Config, DatabaseConfig, variable

_SPACE_SEPARATED = "scope", "scp"
_LIKELY_MISTAKES = {
    r"\*|^@": "It takes no patterns: list each value in full.",
    r"""^["']|^\[[^\]]*$""": "Remove the quotes or brackets.",
    r"^[^=]*,": "Make each value an item of its own.",
    r"(?i)^(ou|dc)=[^,]*$": "A name with commas is split at them, unless it is an item of an array.",
}


class Rights:
    def __init__(self, config: Config) -> None:
        self._claim = config.settings.oauth_claim
        self._allowed = {database.name: self._folded(database.settings.oauth_allow) for database in config.databases}

    def account(self, claims: Claims) -> Account:
        held = self._folded(self._values(claims))
        databases = tuple(name for name, allowed in self._allowed.items() if not allowed.isdisjoint(held))
        return Account(claims["iss"], claims["sub"], _name(claims), databases)

    def why_none(self, claims: Claims) -> str:
        """For a person who may use no database. It names none, and no value that would open one."""
        if self._is_unverified(claims):
            return "the provider has not verified your email address"
        if _find(claims, self._claim) is None:
            return f"your token has no {self._claim} claim"
        return f"no database is open to your {self._claim} claim"

    def _values(self, claims: Claims) -> list[str]:
        if self._is_unverified(claims):
            return []
        found = _find(claims, self._claim)
        if isinstance(found, str) and self._claim in _SPACE_SEPARATED:
            return found.split()
        items = found if isinstance(found, list) else [found]
        return [str(item) for item in items if type(item) in (str, int)]

    def _is_unverified(self, claims: Claims) -> bool:
        return self._claim == "email" and _has_unverified_email(claims)

    def _folded(self, values: Iterable[str]) -> set[str]:
        """An address matches in any case. Only in ASCII: the Kelvin sign's lower case is a plain k."""
        ignores_case = self._claim == "email"
        return {value.lower() if ignores_case and value.isascii() else value for value in values}


def doubts(config: Config) -> Iterator[tuple[str, str]]:
    """What is valid in the settings but may not be meant, each with its fix."""
    closed = [database.name for database in config.databases if not database.settings.oauth_allow]
    if closed:
        fix = f"List the values of the {config.settings.oauth_claim} claim that may, in oauth_allow."
        yield f"nobody who signs in may use {', '.join(closed)}", fix
    for database in config.databases:
        yield from _unlikely_values(database)
    if config.settings.http_token:
        yield f"{variable('http_token')} still opens every database", "Remove it once everyone signs in."
    for one, other in combinations(config.databases, 2):
        shares_notes = one.settings.notes_dir and one.settings.notes_dir == other.settings.notes_dir
        if shares_notes and set(one.settings.oauth_allow) != set(other.settings.oauth_allow):
            doubt = f"{one.name} and {other.name} have one notes folder, so the people of each see the notes of both"
            yield doubt, "Give each its own notes_dir, unless that is meant."


def _unlikely_values(database: DatabaseConfig) -> Iterator[tuple[str, str]]:
    """A value that matches no token locks people out, and their 403 cannot tell them why."""
    for pattern, fix in _LIKELY_MISTAKES.items():
        values = [value for value in database.settings.oauth_allow if re.search(pattern, value)]
        if values:
            yield f"oauth_allow of {database.name} has {values[0]!r}, which is matched exactly as it stands", fix


def _find(claims: object, path: str) -> object:
    """A dot leads into an object, as in realm_access.roles. It may also be part of a name, as Auth0's are URLs."""
    if not isinstance(claims, dict):
        return None
    if path in claims:
        return claims[path]
    for name, inner in claims.items():
        if path.startswith(f"{name}."):
            found = _find(inner, path.removeprefix(f"{name}."))
            if found is not None:
                return found
    return None


def _name(claims: Claims) -> str:
    email = None if _has_unverified_email(claims) else claims.get("email")
    choices = email, claims.get("preferred_username"), claims.get("upn"), claims["sub"]
    return next(choice for choice in choices if isinstance(choice, str) and choice)


def _has_unverified_email(claims: Claims) -> bool:
    """Providers whose addresses come from the team's directory leave the mark out. Cognito sends it as text."""
    return claims.get("email_verified", True) not in (True, "true")
