"""Checks that a token is the provider's, is for this server, and is still good."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import jwt

from sql_helper.server.http.signin.keyring import Keyring
from sql_helper.server.http.signin.provider import ALGORITHMS

Claims = dict[str, Any]

# The provider's clock may be ahead of ours, which must not spoil a token that it has just issued.
_CLOCK_SKEW_SECONDS = 60
_LONGEST_SUBJECT = 255
_ACCESS_TOKEN_TYPES = "jwt", "at+jwt", "application/at+jwt"
_SIGNATURES = jwt.PyJWS(options={"verify_signature": True, "enforce_minimum_key_length": True})


class BadToken(Exception):
    """Its text is sent and logged, and so holds nothing from the token."""


class NoKeys(Exception):
    """The token could not be checked, as none of the provider's keys is known."""


async def verify(token: str, keyring: Keyring, audiences: Sequence[str]) -> Claims:
    """The signature comes last, so that a token which would be refused anyway causes no fetch."""
    header, claims = _read(token)
    if header.get("alg") not in ALGORITHMS:
        raise BadToken("The token is not signed with a public-key algorithm.")
    if str(claims.get("iss")).removesuffix("/") != keyring.issuer.removesuffix("/"):
        raise BadToken("The token is from another issuer.")
    _check_audience(claims, audiences)
    _check_times(claims)
    _check_kind(header, claims)
    _check_subject(claims)
    await _check_signature(token, header, keyring)
    # Only now is the provider's own spelling sure to be known.
    if claims["iss"] != keyring.issuer:
        raise BadToken("The token is from another issuer.")
    return claims


def _read(token: str) -> tuple[Claims, Claims]:
    try:
        parts = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise BadToken("The token is not a signed JWT.") from None
    return parts["header"], parts["payload"]


def _check_audience(claims: Claims, audiences: Sequence[str]) -> None:
    given = claims.get("aud")
    listed = given if isinstance(given, list) else [given]
    # Hosts differ in whether they ask for our URL with a slash at its end.
    named = {str(name).removesuffix("/") for name in listed if name}
    url, *other_names = (audience.removesuffix("/") for audience in audiences)
    if url in named:
        return
    if named.isdisjoint(other_names):
        raise BadToken("The token is not for this server: its audience is another.")
    # Such a name may be a client's id too, which is the audience of its ID tokens.
    if not _has_scopes(claims):
        raise BadToken("The token has no scope, so it may be an ID token. Send the access token.")


def _check_times(claims: Claims) -> None:
    expiry, start = claims.get("exp"), claims.get("nbf", 0)
    if type(expiry) not in (int, float) or type(start) not in (int, float) or expiry == math.inf:
        raise BadToken("The token does not say when it is valid.")
    now = time.time()
    if not claims["exp"] > now:
        raise BadToken("The token has expired.")
    if not start <= now + _CLOCK_SKEW_SECONDS:
        raise BadToken("The token is not valid yet.")


def _check_kind(header: Claims, claims: Claims) -> None:
    """A provider signs other things with the same keys. Few mark their access tokens as RFC 9068 asks."""
    is_other_kind = (
        str(header.get("typ", "jwt")).lower() not in _ACCESS_TOKEN_TYPES
        or claims.get("typ") in ("ID", "Refresh", "Offline", "Logout")  # Keycloak
        or claims.get("token_use") == "id"  # Cognito
        or not claims.keys().isdisjoint(["at_hash", "c_hash", "events"])
        or ("nonce" in claims and not _has_scopes(claims))
    )
    if is_other_kind:
        raise BadToken("The token is not an access token. An ID token will not do.")
    if "cnf" in claims:
        raise BadToken("The token is bound to its holder's key, which this server cannot check.")


def _check_subject(claims: Claims) -> None:
    subject = claims.get("sub")
    if not isinstance(subject, str) or not subject.isprintable() or not 0 < len(subject) <= _LONGEST_SUBJECT:
        raise BadToken("The token does not say whose it is: it needs a sub claim.")


async def _check_signature(token: str, header: Claims, keyring: Keyring) -> None:
    if _is_signed(token, header, keyring):
        return
    key_id = header.get("kid")
    if key_id is None or all(key.key_id != key_id for key in keyring.keys):
        await keyring.look_for_new_keys()
        if _is_signed(token, header, keyring):
            return
    if not keyring.keys:
        raise NoKeys
    raise BadToken("The token is not signed with any of the provider's keys.")


def _is_signed(token: str, header: Claims, keyring: Keyring) -> bool:
    """Only by a key that the provider lists: one that the header holds or points to counts for nothing."""
    for key in keyring.keys:
        if key.algorithm_name == header["alg"] and header.get("kid") in (None, key.key_id):
            with suppress(jwt.PyJWTError):
                _SIGNATURES.decode(token, key, algorithms=ALGORITHMS)
                return True
    return False


def _has_scopes(claims: Claims) -> bool:
    return "scope" in claims or "scp" in claims
