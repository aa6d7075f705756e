"""Tells from their names the columns whose values we do not show unasked."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from sql_helper.text import words

_SECRET_PARTS = re.compile(r"passw|passphrase|passcode|secret|token|credential|apikey|privatekey|encrypted|cipher")
_SECRET_WORDS = {
    *("pass", "pwd", "pw", "hash", "hashed", "digest", "salt", "nonce", "otp", "totp", "pin", "jwt", "bearer"),
    *("cookie", "signature", "ssn", "cvv", "cvc", "iban", "passport", "dsn", "authorization"),
}
_SECRET_PHRASES = re.compile(
    r"\b(api|access|private|signing|encryption|license|licence|ssh|auth|session|stripe|master) key\b"
    r"|\b(recovery|backup|reset|verification|confirmation|security|access|auth|invite|mfa) (code|answer)\b"
    r"|\b(card|account|routing|security|cc) (number|no|num)\b|\b(session|tax|national) id\b|\bconnection string\b"
    r"|\bcredit card$"
)
# In a table of secrets, these say nothing of the secret itself.
_ABOUT_A_SECRET = {"status", "state", "type", "kind", "scope", "provider", "name", "label", "at", "on", "date"}
# A table of names and values has passwords among them.
_SETTINGS = {"setting", "config", "configuration", "option", "parameter", "param", "env", "variable", "property", "kv"}
_SETTING_VALUES = {"value", "val", "data", "content"}
_CONTACT_WORDS = {"email", "mail", "phone", "telephone", "tel", "mobile", "fax", "address", "addr", "street", "ip"}
_PERSONAL_WORDS = {
    "dob",
    "born",
    "salary",
    "wage",
    "login",
    "zip",
    "postcode",
    "postal",
    "lat",
    "latitude",
    "lon",
    "lng",
    "longitude",
}
_PERSONAL_PARTS = re.compile(
    r"(first|last|full|given|family|middle|maiden|sur|fore|nick|user)name|^birth|birth$|email|phone(no|number)?$"
)
_PEOPLE = {
    *("person", "user", "customer", "client", "contact", "member", "employee", "staff", "patient", "student"),
    *("guest", "lead", "candidate", "applicant", "profile", "holder", "recipient", "owner"),
}
_PRIVATE_VALUE = re.compile(
    r"\w@[\w-]+\.\w"  # an email address, or a URL with a password
    r"|^(sk|pk|rk)_(live|test)_|^gh[pousr]_|^xox[bpa]-|^AKIA|^eyJ|^\$(2[aby]|argon2)|-----BEGIN"  # well-known keys and hashes
    r"|^(?=.*\d)[A-Za-z0-9+/=]{32,}$|^\+\d[\d ()-]{7,}$|^\d{3}-\d\d-\d{4}$"  # any other key, a phone, a US SSN
)


@lru_cache(maxsize=65536)
def is_secret(table: str, column: str) -> bool:
    if _names_a_secret(column):
        return True
    last_word = words.split(column)[-1:]
    if not _SETTINGS.isdisjoint(words.split(table)) and not _SETTING_VALUES.isdisjoint(last_word):
        return True
    return _names_a_secret(table) and _ABOUT_A_SECRET.isdisjoint(last_word)


def may_be_secret(columns: Iterable[str], inputs: Mapping[str, bool]) -> frozenset[str]:
    """A view's columns that may be secrets under another name. `inputs` tells which of those that it reads are."""
    if not any(inputs.values()):
        return frozenset()
    return frozenset(name for name in columns if inputs.get(name, True))


def is_a_contact(column: str) -> bool:
    """One that is a little different is another person's."""
    return not _CONTACT_WORDS.isdisjoint(words.split(column))


def is_personal(table: str, column: str) -> bool:
    parts = words.split(column)
    if is_a_contact(column) or _PERSONAL_PARTS.search("".join(parts)):
        return True
    is_of_people = not _PEOPLE.isdisjoint([*words.split(table)[-1:], *parts[-2:-1]])
    return (is_of_people and parts[-1:] == ("name",)) or not _PERSONAL_WORDS.isdisjoint(parts)


def looks_private(value: str) -> bool:
    """Whatever its column is called."""
    return bool(_PRIVATE_VALUE.search(value))


def _names_a_secret(name: str) -> bool:
    parts = words.split(name)
    has_word = not _SECRET_WORDS.isdisjoint(parts)
    return has_word or bool(_SECRET_PARTS.search("".join(parts)) or _SECRET_PHRASES.search(" ".join(parts)))
