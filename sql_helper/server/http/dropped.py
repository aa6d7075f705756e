"""Stops a session's call once the request that was to carry its answer has gone.

The SDK lets it run on, for a client that might resume the stream. No stream is kept here, so none can.
"""

import anyio
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult
from starlette.types import ASGIApp, Receive, Scope, Send

from sql_helper.server.context import Context

_CONNECTED = "sql_helper.connected"


async def while_connected(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Serves one request, and then cancels its call if that is still under way."""
    connected = anyio.CancelScope()
    try:
        await app({**scope, _CONNECTED: connected}, receive, send)
    finally:
        connected.cancel()


async def stop_call(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Middleware."""
    assert ctx.request, "every message over HTTP comes with its request, which also says who sent it"
    connected = ctx.request.scope.get(_CONNECTED)
    # A notification's request ends before it is handled.
    if connected is None or ctx.request_id is None:
        return await call_next(ctx)
    with connected:
        return await call_next(ctx)
    raise MCPError(types.CONNECTION_CLOSED, "The client has gone.")
