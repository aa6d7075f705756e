"""The stdio transport: one JSON-RPC frame to a line, bounded both ways, and an answer to every bad frame."""

import asyncio
import json
import logging
from collections.abc import Callable
from typing import Any, Self, cast

from mcp import types
from mcp.server import Server
from mcp.server.runner import serve_loop
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from sql_helper.server import pipes
from sql_helper.server.arguments import WrittenNumber

log = logging.getLogger(__name__)

MAX_FRAME_BYTES = 4 * 1024 * 1024
_MOST_WAITING_FRAMES = 64
_JSON = json.JSONDecoder(parse_float=WrittenNumber)


class _Stream:
    """What the SDK asks of both of its streams."""

    async def aclose(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


class Output(_Stream, asyncio.Protocol):
    def __init__(self, on_broken: Callable[[], None]) -> None:
        self._on_broken = on_broken
        self._writable = asyncio.Event()
        self._writable.set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._writable.set()
        self._on_broken()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    async def send(self, item: SessionMessage) -> None:
        await self._writable.wait()
        try:
            frame = types.jsonrpc_message_adapter.dump_json(item.message, by_alias=True, exclude_unset=True)
        except ValueError:  # a lone surrogate echoed from the request, which only an escape can carry
            frame = json.dumps(item.message.model_dump(by_alias=True, exclude_unset=True)).encode()
        if not self._transport.is_closing():
            self._transport.writelines([frame, b"\n"])


class Input(_Stream, asyncio.Protocol):
    def __init__(self, output: Output, on_closed: Callable[[], None]) -> None:
        self._output = output
        self._on_closed = on_closed
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._line = bytearray()
        self._paused = False
        self._peeked: SessionMessage | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.ReadTransport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.data_received(b"\n")
        self._on_closed()

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._lines.put_nowait(bytes(self._line) + end)
            self._line.clear()
        # One byte past the limit is enough to tell that the frame is too long.
        self._line += rest[: MAX_FRAME_BYTES + 1 - len(self._line)]
        if self._lines.qsize() > _MOST_WAITING_FRAMES and not self._transport.is_closing():
            self._paused = True
            self._transport.pause_reading()

    def end(self) -> None:
        self._lines.put_nowait(None)

    async def opens_with_handshake(self) -> bool:
        self._peeked = await anext(self, None)
        return self._peeked is not None and getattr(self._peeked.message, "method", "") == "initialize"

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        peeked, self._peeked = self._peeked, None
        if peeked:
            return peeked
        while (line := await self._next_line()) is not None:
            if line.strip():
                message = _decode(line)
                if not isinstance(message, _Rejection):
                    return SessionMessage(message)
                log.warning("rejected a frame: %s", message.error.message)
                await self._output.send(SessionMessage(message))
        self.end()  # for the next reader too
        raise StopAsyncIteration

    receive = __anext__

    async def _next_line(self) -> bytes | None:
        if self._paused and self._lines.empty() and not self._transport.is_closing():
            self._paused = False
            self._transport.resume_reading()
        return await self._lines.get()


class _Rejection(types.JSONRPCError):
    """An error of ours, as opposed to one that the client sent."""


def _decode(line: bytes) -> types.JSONRPCMessage:
    if len(line) > MAX_FRAME_BYTES:
        return _reject(None, types.INVALID_REQUEST, "the frame is longer than 4 MiB")
    try:
        # Unlike the SDK's parser, this one lets a lone surrogate through, for the tool to name in a clear error.
        frame = _JSON.decode(line.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return _reject(None, types.PARSE_ERROR, "the frame is not JSON in UTF-8")
    try:
        if isinstance(frame, dict) and "id" in frame and "method" in frame:
            return types.JSONRPCRequest.model_validate(frame)
        return types.jsonrpc_message_adapter.validate_python(frame)
    except ValidationError:
        request_id = frame.get("id") if isinstance(frame, dict) and "method" in frame else None
        usable = type(request_id) in (int, str)
        return _reject(request_id if usable else None, types.INVALID_REQUEST, "the frame is not a JSON-RPC message")


def _reject(request_id: int | str | None, code: int, message: str) -> _Rejection:
    return _Rejection(jsonrpc="2.0", id=request_id, error=types.ErrorData(code=code, message=message))


async def serve(server: Server[Any], wire: tuple[int, int], stopping: asyncio.Event) -> None:
    """Serves until `stopping` is set, and sets it when the host closes either pipe."""
    output = Output(stopping.set)
    source = Input(output, stopping.set)
    await pipes.connect(wire, source, output)
    ending = asyncio.create_task(stopping.wait())
    ending.add_done_callback(lambda _: source.end())
    try:
        if await source.opens_with_handshake():
            # `run` would come to the same loop, but pass each frame through one more task on the way.
            await serve_loop(server, source, output, lifespan_state=None)
        else:
            await server.run(source, output, server.create_initialization_options())
    finally:
        ending.cancel()
