"""Builds all of the server's state, and closes it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.server import InitializationOptions, NotificationOptions, Server
from mcp.server.subscriptions import ListenHandler

from sql_helper import __version__
from sql_helper.dsn import Target
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import Database
from sql_helper.jobs.registry import Capacity, Registry
from sql_helper.server import confirmation
from sql_helper.server.changes import ChangeNotifier
from sql_helper.server.dispatch import Dispatcher
from sql_helper.server.prompts import Prompts
from sql_helper.server.resources import Resources
from sql_helper.server.tools import INSTRUCTIONS, TOOLS
from sql_helper.settings import Settings

# Hosts send SIGTERM two seconds after closing stdin, and SIGKILL two seconds later.
_STOP_SECONDS = 1


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(resources_changed=True))


@asynccontextmanager
async def open_server(
    settings: Settings, target: Target, capacity: Capacity | None = None
) -> AsyncIterator[Server[Any]]:
    """Connects to nothing: the first call that needs the database does."""
    database = Database("default", settings, target)
    await database.pool.open()
    registry = Registry(capacity or Capacity())
    dispatcher = Dispatcher([tool for tool in TOOLS if tool.listed(settings)], database, registry)
    resources, notifier = Resources({database.name: database}, registry), ChangeNotifier()
    prompts = Prompts([Call(database, registry)])
    database.schema.on_change = notifier.changed
    try:
        server: Server[Any] = _Server(
            "sql-helper",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=dispatcher.list_tools,
            on_call_tool=dispatcher.call_tool,
            on_list_resources=resources.list_resources,
            on_list_resource_templates=resources.list_templates,
            on_read_resource=resources.read,
            on_list_prompts=prompts.list_prompts,
            on_get_prompt=prompts.get_prompt,
            on_completion=resources.complete,
            on_subscriptions_listen=ListenHandler(notifier.bus),
        )
        # This drops the default one, which makes OpenTelemetry spans that nothing here exports.
        server.middleware[:] = [notifier.remember, confirmation.state_seal()]
        yield server
    finally:
        await registry.close(_STOP_SECONDS)
        database.pool.close()
