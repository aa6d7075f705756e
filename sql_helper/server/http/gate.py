"""What every request passes before it reaches a transport: Host, Origin, CORS and the token."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sql_helper.server.context import SignedIn
from sql_helper.server.http.access import Access, bearer_token, holds_token, names_a_token
from sql_helper.server.http.address import Address
from sql_helper.server.http.refusal import refusal
from sql_helper.settings import variable

if TYPE_CHECKING:  # only a server with sign-in loads PyJWT
    from sql_helper.server.http.signin.resource import ProtectedResource

_HEALTH = "/healthz"
_SEND_THE_HEADER = "Send the header `Authorization: Bearer TOKEN`."
_UNKNOWN_HOST = f"This Host is not accepted. The server's owner can add it to {variable('http_hosts')}."
_UNKNOWN_ORIGIN = f"This Origin is not accepted. The server's owner can add it to {variable('http_origins')}."
_TOKEN_IN_URL = f"A token in the URL is refused, since URLs get logged. {_SEND_THE_HEADER}"


class Gate:
    def __init__(self, access: Access, sign_in: "ProtectedResource | None", routes: Mapping[str, ASGIApp]) -> None:
        """The paths in `routes` have no slash at the end, and are served with or without one."""
        self._access = access
        self._sign_in = sign_in
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        origin = _value(headers, "origin")
        is_listed = bool(origin) and self._access.lists_origin(origin)
        answer = await self._choose(scope, headers, is_listed)
        await answer(scope, receive, _readable_from(origin, send) if is_listed else send)

    async def _choose(self, scope: Scope, headers: Headers, origin_is_listed: bool) -> ASGIApp:
        path = scope["path"].removesuffix("/")
        host = _value(headers, "host")
        origin = _value(headers, "origin")
        if not self._access.accepts_host(host) and not (path == _HEALTH and _is_own_address(host, scope)):
            return refusal(421, _UNKNOWN_HOST)
        if origin and not origin_is_listed and origin not in (f"http://{host}", f"https://{host}"):
            return refusal(403, _UNKNOWN_ORIGIN)
        if path == _HEALTH:
            return PlainTextResponse("ok\n", headers={"Cache-Control": "no-store"})
        is_metadata = self._sign_in is not None and path in self._sign_in.metadata_paths
        # Ahead of the token: hosts look for OAuth's well-known pages, and should learn which there are.
        if path not in self._routes and not is_metadata:
            return refusal(404, "Nothing is here. MCP is at /mcp, and at /sse for older hosts.")
        if scope["method"] == "OPTIONS" and origin_is_listed:
            return _preflight(headers)
        if self._sign_in and is_metadata:
            return await self._sign_in.metadata()
        return await self._admit(scope, headers) or self._routes[path]

    async def _admit(self, scope: Scope, headers: Headers) -> Response | None:
        """Gives the refusal, if there is one. A person who has signed in becomes the scope's `user`."""
        token = bearer_token(_value(headers, "authorization"))
        query = scope["query_string"].decode("latin-1")
        if not self._access.is_the_single_token(token):
            if not self._sign_in or not token:
                return self._challenge(query)
            admitted = await self._sign_in.admit(token)
            if isinstance(admitted, Response):
                return admitted
            scope["user"] = SignedIn(admitted)
        if query and holds_token(query, token):
            return refusal(400, _TOKEN_IN_URL)
        return None

    def _challenge(self, query: str) -> Response:
        fault = "Sign in first." if self._sign_in else "The token is missing or wrong."
        why = _TOKEN_IN_URL if names_a_token(query) else f"{fault} {_SEND_THE_HEADER}"
        if self._sign_in:
            return self._sign_in.challenge(why, had_token=False)
        return refusal(401, why, {"WWW-Authenticate": 'Bearer realm="sql-helper"'})


def _value(headers: Headers, name: str) -> str:
    """A header that came twice becomes a list, which no check accepts."""
    return ",".join(headers.getlist(name))


def _is_own_address(host: str, scope: Scope) -> bool:
    """A load balancer's probe names the replica by its IP address, which nobody can list ahead of time."""
    ip, port = scope["server"]
    return str(Address(ip.removeprefix("::ffff:"), port)) in (host, f"{host}:80")


def _preflight(headers: Headers) -> Response:
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST, DELETE",
        "Access-Control-Allow-Headers": _value(headers, "access-control-request-headers"),
        "Access-Control-Allow-Private-Network": "true",
        "Access-Control-Max-Age": "600",
    }
    return Response(status_code=204, headers=allowed)


def _readable_from(origin: str, send: Send) -> Send:
    cors = [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-expose-headers", b"Mcp-Session-Id, WWW-Authenticate"),
        (b"vary", b"Origin"),
    ]

    async def send_with_cors(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), *cors]}
        await send(message)

    return send_with_cors
