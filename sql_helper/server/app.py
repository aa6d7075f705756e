"""Builds all of the server's state, and closes it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from mcp.server import InitializationOptions, NotificationOptions, Server
from mcp.server.subscriptions import ListenHandler

from sql_helper import __version__
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import open_database
from sql_helper.jobs.registry import Capacity, Registry
from sql_helper.server import confirmation
from sql_helper.server.changes import ChangeNotifier
from sql_helper.server.dispatch import Dispatcher
from sql_helper.server.prompts import Prompts
from sql_helper.server.resources import Resources
from sql_helper.server.tools import instructions
from sql_helper.settings import Config

# Hosts send SIGTERM two seconds after closing stdin, and SIGKILL two seconds later.
_STOP_SECONDS = 1


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(resources_changed=True))


@asynccontextmanager
async def open_server(
    config: Config, capacity: Capacity | None = None, stopping: asyncio.Event | None = None
) -> AsyncIterator[Server[Any]]:
    """Connects to nothing: the first call that needs a database does.

    Jobs stop on exit, or as soon as `stopping` is set: a transport with many clients is slow to close.
    """
    async with AsyncExitStack() as stack:
        databases = [await stack.enter_async_context(open_database(database)) for database in config.databases]
        registry, notifier = Registry(capacity or Capacity()), ChangeNotifier()
        stack.push_async_callback(registry.close, _STOP_SECONDS)
        if stopping:
            stack.callback(asyncio.create_task(registry.stop_all_when(stopping)).cancel)
        for database in databases:
            database.schema.on_change = notifier.changed
        calls = {database.name: Call(database, registry) for database in databases}
        dispatcher, resources, prompts = Dispatcher(calls), Resources(calls), Prompts(calls)
        server: Server[Any] = _Server(
            "sql-helper",
            version=__version__,
            instructions=instructions(databases),
            # Otherwise each modern HTTP call would list the tools, to look for headers that none of ours uses.
            get_tool_input_schema=lambda _: None,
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
        server.middleware[:] = [notifier.remember]
        if any(database.settings.writes != "off" for database in databases):
            server.middleware.append(confirmation.state_seal())
        yield server
