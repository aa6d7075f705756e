"""Tells clients of both protocol eras when a call finds that the schema of one of their databases has changed."""

import asyncio
from contextlib import suppress

from mcp.server.context import CallNext, HandlerResult
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourcesListChanged

from sql_helper.account import Account
from sql_helper.jobs.database import Database
from sql_helper.server.context import Context, account_of, is_modern

# The SDK does not say when a session ends, so the least recently active go: well above the cap on live sessions.
_MOST_LISTENERS = 5000


class ChangeNotifier:
    def __init__(self) -> None:
        self._buses: dict[tuple[str, ...], InMemorySubscriptionBus] = {}
        self._sessions: dict[int, tuple[ServerSession, Account | None]] = {}
        self._sending: set[asyncio.Task[None]] = set()

    def bus(self, databases: tuple[str, ...]) -> InMemorySubscriptionBus:
        """For the modern clients that may use just these."""
        return self._buses.setdefault(databases, InMemorySubscriptionBus())

    async def remember(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Middleware. A modern client subscribes; a legacy one is reached through the session of any request."""
        client = None if is_modern(ctx) else ctx.session.client_params
        if client:
            self._sessions.pop(id(client), None)
            self._sessions[id(client)] = ctx.session, account_of(ctx)
            if len(self._sessions) > _MOST_LISTENERS:
                del self._sessions[next(iter(self._sessions))]
        return await call_next(ctx)

    def changed(self, database: Database) -> None:
        task = asyncio.create_task(self._send(database))
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)

    async def _send(self, database: Database) -> None:
        for databases, bus in list(self._buses.items()):
            if database.name in databases:
                await bus.publish(ResourcesListChanged())
        sessions = [session for session, account in self._sessions.values() if database.admits(account)]
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                # A client that has gone is no reason to keep the news from the others.
                sends = [session.send_resource_list_changed() for session in sessions]
                await asyncio.gather(*sends, return_exceptions=True)
