"""What the SDK hands each request's handler."""

from collections.abc import Mapping
from typing import Any

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.context import ServerRequestContext

from sql_helper.account import Account

Context = ServerRequestContext[Any]


class SignedIn(AuthenticatedUser):
    """An HTTP request's `user`. The SDK's transports keep each session for the one who opened it."""

    def __init__(self, account: Account) -> None:
        # The token has been checked, and is not passed on: what is not kept cannot be logged.
        super().__init__(AccessToken(token="", client_id="", scopes=[], subject=account.person))
        self.account = account


def is_modern(context: Context) -> bool:
    """From this version on there is no handshake, and a server sends no requests of its own."""
    return context.protocol_version >= "2026-07-28"


def account_of(context: Context) -> Account | None:
    return account_in(context.request.scope) if context.request else None


def account_in(scope: Mapping[str, Any]) -> Account | None:
    user: SignedIn | None = scope.get("user")
    return user.account if user else None
