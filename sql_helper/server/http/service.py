"""Serves one MCP server on every HTTP transport, until told to stop."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import uvicorn
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp

from sql_helper.server.http import digits, dropped
from sql_helper.server.http.access import Access
from sql_helper.server.http.gate import Gate
from sql_helper.server.http.sessions import SessionLimits, StreamableSessions
from sql_helper.server.http.shutdown import Calls, Requests
from sql_helper.server.http.sse import SseSessions

if TYPE_CHECKING:
    from sql_helper.server.http.signin.resource import ProtectedResource

_MOST_BODY_BYTES = 4 * 1024 * 1024
# Longer than proxies keep an unused connection, or one would send a request down a connection that we are closing.
_UNUSED_CONNECTION_SECONDS = 130


class _WebServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They belong to the command, which has a deadline to keep and exits with 0."""
        yield


async def serve(
    server: Server[Any],
    listener: socket.socket,
    access: Access,
    stopping: asyncio.Event,
    limits: SessionLimits | None = None,
    sign_in: "ProtectedResource | None" = None,
) -> None:
    limits = limits or SessionLimits()
    calls = Calls()
    server.middleware[:0] = [calls.middleware, dropped.stop_call, digits.restore]
    # The SDK's own checks of Host and Origin stay off, as the gate makes them for every route.
    streamable = StreamableHTTPSessionManager(
        server,
        session_idle_timeout=limits.idle_seconds,
        max_request_body_size=_MOST_BODY_BYTES,
        max_sessions=None,  # StreamableSessions bounds them
    )
    sse = SseSessions(server, limits, _MOST_BODY_BYTES)
    routes: dict[str, ASGIApp] = {
        "/mcp": StreamableSessions(streamable.handle_request, limits),
        "/sse": sse.stream,
        "/messages": sse.post,
    }
    requests = Requests(Gate(access, sign_in, routes))
    web = _WebServer(
        uvicorn.Config(
            requests,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # it would hold query strings
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_UNUSED_CONNECTION_SECONDS,
        )
    )

    async def stop_when_told() -> None:
        await stopping.wait()
        await calls.end()
        await requests.end()
        # Every request has ended, so there is no reason to wait for clients to hang up.
        web.should_exit = web.force_exit = True

    ending = asyncio.create_task(stop_when_told())
    try:
        async with streamable.run():
            await web.serve([listener])
    finally:
        ending.cancel()
