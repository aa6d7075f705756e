"""Owns the calls and requests under way, so that a server that stops can end even the endless ones properly."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sql_helper.server.context import Context
from sql_helper.server.http.refusal import refusal

_STOPPING = "The server is stopping."
# A client that reads no more must not hold up the exit.
_FAREWELL_SECONDS = 0.05
_UNWIND_SECONDS = 0.3


class _UnderWay:
    def __init__(self) -> None:
        self.ended = False
        self._scopes: set[anyio.CancelScope] = set()

    @contextmanager
    def cancellable(self) -> Iterator[None]:
        with anyio.CancelScope() as scope:
            self._scopes.add(scope)
            try:
                yield
            finally:
                self._scopes.discard(scope)

    async def end(self) -> None:
        self.ended = True
        for scope in self._scopes:
            scope.cancel()
        with anyio.move_on_after(_UNWIND_SECONDS):
            while self._scopes:
                await asyncio.sleep(0.005)
        await asyncio.sleep(_FAREWELL_SECONDS)


class Calls(_UnderWay):
    """End these first. The SDK waits a second for a call that is still open when its session goes."""

    async def middleware(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.request_id is None:
            return await call_next(ctx)
        if not self.ended:
            with self.cancellable():
                return await call_next(ctx)
        raise MCPError(types.CONNECTION_CLOSED, _STOPPING)


class Requests(_UnderWay):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = finished = False

        async def send_and_note(message: Message) -> None:
            nonlocal started, finished
            await send(message)
            started = True
            finished = message["type"] == "http.response.body" and not message.get("more_body")

        if not self.ended:
            with self.cancellable():
                await self._app(scope, receive, send_and_note)
        if self.ended and not finished:
            with anyio.move_on_after(_FAREWELL_SECONDS):
                if started:
                    await send({"type": "http.response.body"})
                else:
                    await refusal(503, _STOPPING)(scope, receive, send)
