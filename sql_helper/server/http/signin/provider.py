"""Asks the provider who it is, and for the keys that it signs with."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2
from jwt import PyJWK, PyJWTError

from sql_helper import __version__
from sql_helper.errors import Code, Error
from sql_helper.server.http.signin import urls
from sql_helper.settings import variable
from sql_helper.text.wording import MB, one_line

# Not `none`, and not HS256 or its kin, for which a public key would do as the secret.
ALGORITHMS = "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"

_SECONDS = 5
_MOST_BYTES = MB
_CHECK_THE_ISSUER = f"Check {variable('oauth_issuer')}, and that this machine can reach it."


@dataclass(frozen=True)
class Provider:
    metadata: dict[str, Any]
    keys: list[PyJWK]
    """A key that names no algorithm is here once for each that fits it."""

    @property
    def issuer(self) -> str:
        """As its tokens spell it. The setting may differ by a slash at the end."""
        return str(self.metadata["issuer"])


class _NotThere(Error):
    pass


async def fetch_provider(issuer: str) -> Provider:
    """PyJWT's own client blocks, and would fetch for every token with an unknown key."""
    try:
        async with asyncio.timeout(_SECONDS), await asyncio.to_thread(_client, issuer) as http:
            metadata = await _discover(http, issuer)
            listed = (await _get(http, _keys_url(metadata, issuer))).get("keys")
    except TimeoutError:
        raise _fault(f"{issuer} did not answer in {_SECONDS} s") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as failure:
        raise _fault(f"cannot reach {issuer}: {one_line(str(failure), 200) or type(failure).__name__}") from None
    if not isinstance(listed, list):
        raise _fault(f"the jwks_uri of {issuer} gives no list of keys")
    return Provider(metadata, [key for entry in listed for key in _signing_keys(entry)])


def _client(issuer: str) -> httpx2.AsyncClient:
    """It blocks while it loads the certificates. A proxy in the environment cannot reach our loopback."""
    headers = {"Accept": "application/json", "User-Agent": f"sql-helper/{__version__}"}
    return httpx2.AsyncClient(headers=headers, timeout=None, trust_env=not _is_local_http(issuer))


async def _discover(http: httpx2.AsyncClient, issuer: str) -> dict[str, Any]:
    misses = []
    for url in _metadata_urls(issuer):
        try:
            metadata = await _get(http, url)
        except _NotThere as miss:
            misses.append(miss.message)
            continue
        named = str(metadata.get("issuer"))
        if named.removesuffix("/") != issuer.removesuffix("/"):
            advice = f"Set {variable('oauth_issuer')} to that, or correct the provider's own address."
            raise _fault(f"{url} names another issuer: {one_line(named, 200)}", advice)
        return metadata
    raise _fault(f"found no metadata for {issuer}: {'; '.join(misses)}")


def _metadata_urls(issuer: str) -> list[str]:
    """OpenID Connect's place, and then those of RFC 8414, which go before the issuer's path."""
    parts = urlsplit(issuer)
    site, path = f"{parts.scheme}://{parts.netloc}", parts.path.removesuffix("/")
    places = [
        f"{site}{path}/.well-known/openid-configuration",
        f"{site}/.well-known/oauth-authorization-server{path}",
        f"{site}/.well-known/openid-configuration{path}",
    ]
    return list(dict.fromkeys(places))


def _keys_url(metadata: dict[str, Any], issuer: str) -> str:
    url = metadata.get("jwks_uri")
    if not isinstance(url, str):
        raise _fault(f"{issuer} has no jwks_uri", "Have it issue access tokens as JWTs, and publish its keys.")
    if not url.startswith("https://") and not (_is_local_http(url) and urls.is_loopback(issuer)):
        raise _fault(f"the jwks_uri of {issuer} is not HTTPS", "Correct the provider's own address.")
    return url


async def _get(http: httpx2.AsyncClient, url: str) -> dict[str, Any]:
    """A redirect is not followed, since it could lead away from HTTPS."""
    shown = one_line(url, 200)
    body = bytearray()
    async with http.stream("GET", url) as response:
        if response.status_code != 200:
            raise _NotThere(Code.CONNECTION_FAILED, f"{shown} answers {response.status_code}")
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MOST_BYTES:
                raise _fault(f"{shown} gives more than 1 MB")
    with suppress(ValueError, RecursionError):
        document = json.loads(body)
        if isinstance(document, dict):
            return document
    raise _NotThere(Code.CONNECTION_FAILED, f"{shown} gives no JSON object")


def _signing_keys(entry: object) -> list[PyJWK]:
    """None for a key that is for encryption, is of an unknown kind, or was published with its private part."""
    if not isinstance(entry, dict) or entry.get("use", "sig") != "sig" or "d" in entry:
        return []
    keys = []
    for algorithm in ALGORITHMS:
        if entry.get("alg", algorithm) == algorithm:
            with suppress(PyJWTError):
                keys.append(PyJWK(entry, algorithm))
    return keys


def _is_local_http(url: str) -> bool:
    return url.startswith("http://") and urls.is_loopback(url)


def _fault(message: str, advice: str = _CHECK_THE_ISSUER) -> Error:
    return Error(Code.CONNECTION_FAILED, message, next_step=advice)
