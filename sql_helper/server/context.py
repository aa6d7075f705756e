"""What the SDK hands each request's handler."""

from typing import Any

from mcp.server.context import ServerRequestContext

Context = ServerRequestContext[Any]


def is_modern(context: Context) -> bool:
    """From this version on there is no handshake, and a server sends no requests of its own."""
    return context.protocol_version >= "2026-07-28"
