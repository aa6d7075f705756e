"""Builds all of the server's state, and closes it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from mcp.server import InitializationOptions, NotificationOptions, Server

from sql_helper import __version__
from sql_helper.jobs.database import open_database
from sql_helper.jobs.registry import Capacity, Registry
from sql_helper.server import confirmation
from sql_helper.server.changes import ChangeNotifier
from sql_helper.server.views import Views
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
        registry = Registry(capacity or Capacity())
        notifier = ChangeNotifier()
        stack.push_async_callback(registry.close, _STOP_SECONDS)
        if stopping:
            stack.callback(asyncio.create_task(registry.stop_all_when(stopping)).cancel)
        for database in databases:
            database.schema.on_change = partial(notifier.changed, database)
        views = Views(databases, registry, notifier)
        server: Server[Any] = _Server(
            "sql-helper",
            version=__version__,
            # Otherwise each modern HTTP call would list the tools, to look for headers that none of ours uses.
            get_tool_input_schema=lambda _: None,
            on_list_tools=views.handler(lambda view: view.tools.list_tools),
            on_call_tool=views.handler(lambda view: view.tools.call_tool),
            on_list_resources=views.handler(lambda view: view.resources.list_resources),
            on_list_resource_templates=views.handler(lambda view: view.resources.list_templates),
            on_read_resource=views.handler(lambda view: view.resources.read),
            on_list_prompts=views.handler(lambda view: view.prompts.list_prompts),
            on_get_prompt=views.handler(lambda view: view.prompts.get_prompt),
            on_completion=views.handler(lambda view: view.resources.complete),
            on_subscriptions_listen=views.handler(lambda view: view.listen),
        )
        # This drops the default one, which makes OpenTelemetry spans that nothing here exports.
        server.middleware[:] = [notifier.remember, views.add_instructions]
        if any(database.settings.writes != "off" for database in databases):
            server.middleware.append(confirmation.state_seal())
        yield server
