"""Tells from their names the columns whose values we do not show unasked."""

import re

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
_PERSONAL_WORDS = {"email", "mail", "phone", "mobile", "fax", "address", "street", "ip", "birth", "birthday", "dob"}


def is_secret(table: str, column: str) -> bool:
    if _names_a_secret(column):
        return True
    return _names_a_secret(table) and _ABOUT_A_SECRET.isdisjoint(words.split(column)[-1:])


def is_personal(column: str) -> bool:
    return not _PERSONAL_WORDS.isdisjoint(words.split(column))


def _names_a_secret(name: str) -> bool:
    parts = words.split(name)
    has_word = not _SECRET_WORDS.isdisjoint(parts)
    return has_word or bool(_SECRET_PARTS.search("".join(parts)) or _SECRET_PHRASES.search(" ".join(parts)))
