"""What each caller sees. A view is made from their databases alone, so it cannot name any other."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from mcp.server.context import CallNext, HandlerResult
from mcp.server.subscriptions import ListenHandler

from sql_helper.account import Account
from sql_helper.caching import cached
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import Database
from sql_helper.jobs.registry import Registry
from sql_helper.server.changes import ChangeNotifier
from sql_helper.server.context import Context, account_of
from sql_helper.server.dispatch import Dispatcher
from sql_helper.server.prompts import Prompts
from sql_helper.server.resources import Resources
from sql_helper.server.tools import instructions

Params = TypeVar("Params")
Result = TypeVar("Result")
Handler = Callable[[Context, Params], Awaitable[Result]]

_MOST_KEPT = 1000
_GREETINGS = "initialize", "server/discover"


class View:
    def __init__(self, calls: dict[str, Call], listen: ListenHandler) -> None:
        self.tools = Dispatcher(calls)
        self.resources = Resources(calls)
        self.prompts = Prompts(calls)
        self.listen = listen
        self.instructions = instructions([call.database for call in calls.values()])


class Views:
    """The view is chosen anew for each request, so a session never outlasts the rights in its latest token."""

    def __init__(self, databases: Sequence[Database], registry: Registry, notifier: ChangeNotifier) -> None:
        self._databases = databases
        self._registry = registry
        self._notifier = notifier
        self._view_of = cached(_MOST_KEPT)(self._new_view)

    def handler(self, pick: Callable[[View], Handler[Params, Result]]) -> Handler[Params, Result]:
        async def handle(context: Context, params: Params) -> Result:
            return await pick(self._view_of(account_of(context)))(context, params)

        return handle

    async def add_instructions(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Middleware. They describe the databases, and the SDK would give everyone the same."""
        result = await call_next(ctx)
        if ctx.method in _GREETINGS and isinstance(result, dict):
            return {**result, "instructions": self._view_of(account_of(ctx)).instructions}
        return result

    def _new_view(self, account: Account | None) -> View:
        databases = [database for database in self._databases if database.admits(account)]
        calls = {database.name: Call(database, self._registry, account) for database in databases}
        return View(calls, ListenHandler(self._notifier.bus(tuple(calls))))
