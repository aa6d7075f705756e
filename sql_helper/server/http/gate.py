"""What every request passes before it reaches a transport: Host, Origin, CORS and the token."""

import logging
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sql_helper.server.http.access import Access, names_a_token
from sql_helper.server.http.address import Address
from sql_helper.settings import variable

log = logging.getLogger(__name__)

_HEALTH = "/healthz"
_SEND_THE_HEADER = "Send the header `Authorization: Bearer TOKEN`."
_TOKEN_IN_URL = f"A token in the URL is refused, since URLs get logged. {_SEND_THE_HEADER}"


class Gate:
    def __init__(self, access: Access, routes: Mapping[str, ASGIApp]) -> None:
        """The paths in `routes` have no slash at the end, and are served with or without one."""
        self._access, self._routes = access, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        origin = _value(headers, "origin")
        is_listed = bool(origin) and self._access.lists_origin(origin)
        answer = self._choose(scope, headers, is_listed)
        await answer(scope, receive, _readable_from(origin, send) if is_listed else send)

    def _choose(self, scope: Scope, headers: Headers, origin_is_listed: bool) -> ASGIApp:
        path, query = scope["path"].removesuffix("/"), scope["query_string"].decode("latin-1")
        host, origin = _value(headers, "host"), _value(headers, "origin")
        if not self._access.accepts_host(host) and not (path == _HEALTH and _is_own_address(host, scope)):
            return refusal(
                421, f"This Host is not accepted. The server's owner can add it to {variable('http_hosts')}."
            )
        if origin and not origin_is_listed and origin not in (f"http://{host}", f"https://{host}"):
            return refusal(
                403, f"This Origin is not accepted. The server's owner can add it to {variable('http_origins')}."
            )
        if path == _HEALTH:
            return PlainTextResponse("ok\n", headers={"Cache-Control": "no-store"})
        # Ahead of the token: hosts look for OAuth's well-known pages, and should learn that there are none.
        if path not in self._routes:
            return refusal(404, "Nothing is here. MCP is at /mcp, and at /sse for older hosts.")
        if scope["method"] == "OPTIONS" and origin_is_listed:
            return _preflight(headers)
        if not self._access.accepts_authorization(_value(headers, "authorization")):
            why = _TOKEN_IN_URL if names_a_token(query) else f"The token is missing or wrong. {_SEND_THE_HEADER}"
            return refusal(401, why, {"WWW-Authenticate": 'Bearer realm="sql-helper"'})
        if query and self._access.finds_token_in(query):
            return refusal(400, _TOKEN_IN_URL)
        return self._routes[path]


def refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> Response:
    """`why` is logged, so it must hold nothing from the request."""
    log.info("http status=%d %s", status, why)
    return PlainTextResponse(why + "\n", status, headers)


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
