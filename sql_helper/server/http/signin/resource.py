"""What hosts see of sign-in: the metadata that names the provider, and the answer to each request's token."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from mcp.server.auth.routes import build_resource_metadata_url
from mcp.shared.auth import ProtectedResourceMetadata
from pydantic import AnyHttpUrl
from starlette.responses import JSONResponse, Response

from sql_helper.account import Account
from sql_helper.server.http.refusal import refusal
from sql_helper.server.http.signin import tokens
from sql_helper.server.http.signin.keyring import PAUSE_SECONDS, Keyring, open_keyring
from sql_helper.server.http.signin.rights import Rights, doubts
from sql_helper.settings import Config

log = logging.getLogger(__name__)

_WELL_KNOWN = "/.well-known/oauth-protected-resource"


class ProtectedResource:
    """The SDK's middleware is not used: it gives one reason for all refusals, and knows only scopes as rights."""

    def __init__(self, config: Config, keyring: Keyring) -> None:
        self._keyring = keyring
        self._rights = Rights(config)
        self._url = config.settings.oauth_audience[0]
        # Hosts ask for a token under the spelling in the metadata: in lower case, and with no default port.
        self._audiences = str(AnyHttpUrl(self._url)), *config.settings.oauth_audience
        self._scopes = config.settings.oauth_scopes
        self._metadata_url = str(build_resource_metadata_url(AnyHttpUrl(self._url)))
        named_path = urlsplit(self._metadata_url).path.removesuffix("/")
        # A host that does not read the challenge tries its own URL's path, and then none.
        self.metadata_paths = {named_path, f"{_WELL_KNOWN}/mcp", f"{_WELL_KNOWN}/sse", _WELL_KNOWN}

    async def metadata(self) -> Response:
        # From text, to which no slash is added: hosts compare the issuer letter by letter.
        metadata = ProtectedResourceMetadata.model_validate(
            {
                "resource": self._url,
                "authorization_servers": [await self._keyring.issuer_for_hosts()],
                "scopes_supported": self._scopes or None,
                "resource_name": "sql-helper",
            }
        )
        return JSONResponse(metadata.model_dump(mode="json", exclude_none=True))

    def challenge(self, why: str, *, had_token: bool) -> Response:
        """RFC 6750 wants no error code for a request that had no token."""
        fields = {"error": "invalid_token", "error_description": why} if had_token else {}
        fields["resource_metadata"] = self._metadata_url
        if self._scopes:
            fields["scope"] = " ".join(self._scopes)
        listed = ", ".join(f'{name}="{value}"' for name, value in fields.items())
        return refusal(401, why, {"WWW-Authenticate": f"Bearer {listed}"})

    async def admit(self, token: str) -> Account | Response:
        """The person, or the refusal."""
        try:
            claims = await tokens.verify(token, self._keyring, self._audiences)
        except tokens.BadToken as fault:
            return self.challenge(str(fault), had_token=True)
        except tokens.NoKeys:
            # After a 401 the host would throw away a token that may be good.
            why = "The token cannot be checked, as this server has not got the provider's keys. Its log says why."
            return refusal(503, why, {"Retry-After": str(PAUSE_SECONDS)})
        account = self._rights.account(claims)
        if account.databases:
            return account
        log.info("http no database for %s", account.log_fields)
        # With no challenge, since signing in again would change nothing.
        return refusal(403, f"You are signed in, but {self._rights.why_none(claims)}. Ask the server's owner.")


@asynccontextmanager
async def open_sign_in(config: Config) -> AsyncIterator[ProtectedResource]:
    for doubt, fix in doubts(config):
        log.warning("sign-in: %s. %s", doubt, fix)
    async with open_keyring(config.settings.oauth_issuer) as keyring:
        yield ProtectedResource(config, keyring)
