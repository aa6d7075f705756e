"""The transport of older hosts: replies come down one long GET, and requests go up as POSTs."""

import logging
from contextlib import suppress
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from starlette.types import Receive, Scope, Send

from sql_helper.account import person_of
from sql_helper.server.context import account_in
from sql_helper.server.http.refusal import refusal
from sql_helper.server.http.sessions import TOO_MANY, SessionLimits


class SseSessions:
    def __init__(self, server: Server[Any], limits: SessionLimits, most_body_bytes: int) -> None:
        self._server = server
        self._limits = limits
        self._owners: list[str | None] = []
        """The person of each open session."""
        self._transport = SseServerTransport("/messages/", max_request_body_size=most_body_bytes)
        # It logs the query string and the body of a bad request, and its answer already names the fault.
        logging.getLogger(SseServerTransport.__module__).disabled = True

    async def stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A session lasts as long as this request, and its calls are cancelled when the client goes."""
        if scope["method"] != "GET":
            why = "/sse takes GET only. Streamable HTTP is at /mcp."
            return await refusal(405, why, {"Allow": "GET"})(scope, receive, send)
        person = person_of(account_in(scope))
        has_their_share = person is not None and self._owners.count(person) >= self._limits.most_for_a_person
        if has_their_share or len(self._owners) >= self._limits.most:
            return await refusal(503, TOO_MANY)(scope, receive, send)
        self._owners.append(person)
        try:
            async with self._transport.connect_sse(scope, receive, send) as (requests, replies):
                await self._server.run(requests, replies, self._server.create_initialization_options())
        finally:
            self._owners.remove(person)

    async def post(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The session may end between the answer to this request and the delivery of its message.
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await self._transport.handle_post_message(scope, receive, send)
