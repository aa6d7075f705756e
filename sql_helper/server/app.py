"""Builds all of the server's state, and closes it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.server import Server

from sql_helper import __version__
from sql_helper.dsn import Target
from sql_helper.jobs.database import Database
from sql_helper.jobs.registry import Capacity, Registry
from sql_helper.server.dispatch import Dispatcher
from sql_helper.server.tools import INSTRUCTIONS, TOOLS
from sql_helper.settings import Settings

# Hosts send SIGTERM two seconds after closing stdin, and SIGKILL two seconds later.
_STOP_SECONDS = 1


@asynccontextmanager
async def open_server(
    settings: Settings, target: Target, capacity: Capacity | None = None
) -> AsyncIterator[Server[Any]]:
    """Connects to nothing: the first call that needs the database does."""
    database = Database("default", settings, target)
    await database.pool.open()
    registry = Registry(capacity or Capacity())
    dispatcher = Dispatcher(TOOLS, database, registry)
    try:
        server: Server[Any] = Server(
            "sql-helper",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=dispatcher.list_tools,
            on_call_tool=dispatcher.call_tool,
        )
        # The only default one makes OpenTelemetry spans, which nothing here exports.
        server.middleware.clear()
        yield server
    finally:
        await registry.close(_STOP_SECONDS)
        database.pool.close()
