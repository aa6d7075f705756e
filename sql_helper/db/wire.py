"""Takes the socket over once asyncpg has connected. This is the only use of anything that asyncpg does not document.

asyncpg cannot send several statements at once, bind text to any type, or return a value undecoded. So it keeps
connecting, TLS and the cancel request, and every statement goes through here.
"""

import asyncio
import socket
from typing import Any

import asyncpg

from sql_helper.db.incoming import Splitter
from sql_helper.db.messages import TERMINATE

# Past this many unread bytes the socket is left alone, which makes PostgreSQL wait for us.
_MOST_UNREAD = 512 * 1024
_KEEPALIVE_SECONDS = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 5}


class Wire(asyncio.Protocol):
    def __init__(self, driver: asyncio.Protocol, transport: asyncio.Transport) -> None:
        self._driver = driver
        self._transport = transport
        self._loop = asyncio.get_running_loop()
        self._splitter = Splitter()
        self._unread = 0
        self._arrival: asyncio.Future[bool] | None = None
        self.messages = self._splitter.messages
        self.is_closed = False

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    async def wait(self, seconds: float) -> bool:
        """Call this when `messages` is empty. Tells whether anything, even the connection's end, came in time."""
        if self._unread > _MOST_UNREAD and not self._transport.is_closing():
            self._transport.resume_reading()
        self._unread = 0
        self._arrival = self._loop.create_future()
        timer = self._loop.call_later(seconds, self._wake, False)
        try:
            return await self._arrival
        finally:
            timer.cancel()

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self.write(TERMINATE)
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._splitter.feed(data)
        self._unread += len(data)
        if self._unread > _MOST_UNREAD and not self._transport.is_closing():
            self._transport.pause_reading()
        self._wake(True)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed = True
        self._wake(True)
        self._driver.connection_lost(exc)

    def _wake(self, in_time: bool) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(in_time)


class WiredConnection(asyncpg.Connection):
    def __init__(self, protocol: Any, transport: asyncio.Transport, *rest: Any) -> None:
        super().__init__(protocol, transport, *rest)
        self._ends = protocol, transport

    def take_over(self) -> Wire:
        """From now on asyncpg hears nothing from PostgreSQL, and so must be given no statement."""
        protocol, transport = self._ends
        wire = Wire(protocol, transport)
        transport.set_protocol(wire)
        _keep_alive(transport.get_extra_info("socket"))
        return wire

    async def request_cancel(self, seconds: float) -> bool:
        """Asks over a connection of its own, which takes no slot, and tells whether that ended in time.

        If it fails, asyncpg closes this one.
        """
        # In a task, since it swallows a cancellation.
        request = asyncio.create_task(self._cancel(asyncio.get_running_loop().create_future()))  # type: ignore[attr-defined]
        try:
            await asyncio.wait([request], timeout=seconds)
            return request.done()
        finally:
            request.cancel()


def _keep_alive(link: socket.socket) -> None:
    """As libpq does. Without probes, a router forgets the connection during a long query."""
    if link.family in (socket.AF_INET, socket.AF_INET6):
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, seconds in _KEEPALIVE_SECONDS.items():
            if hasattr(socket, option):
                link.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), seconds)
