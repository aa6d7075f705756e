"""A filter between the socket and asyncpg, and this project's only use of anything that asyncpg does not document.

asyncpg buffers each message whole, so one huge cell or error would take as much memory; and it silently drops COPY
rows when a notice arrives between them. The filter walks the messages' five-byte headers and prevents both.
"""

import asyncio
import re
import socket
import struct
from typing import Any

import asyncpg

PIECE = 64 * 1024
LARGEST_MESSAGE = 16 * 1024 * 1024

_HEADER = struct.Struct("!BI")
_WARNING = re.compile(rb"\0VWARNING\0C\w{5}\0M([^\0]{0,1000})")
_MOST_WARNINGS = 10
_COPY_DATA, _ERROR, _NOTICE = b"dEN"


class Filter(asyncio.Protocol):
    def __init__(self, driver: asyncio.Protocol, transport: asyncio.Transport) -> None:
        self._driver, self._transport = driver, transport
        self._held = b""  # the start of a header, or of a message that is passed on whole
        self._kind = self._remaining = 0  # a long message that is being passed on or dropped in pieces
        self.drops_rows = False
        self.overflowed = False
        self.warnings: list[str] = []
        """The first few, kept from the notices that are dropped."""

    def data_received(self, data: bytes) -> None:
        data, self._held = self._held + data, b""
        out: list[bytes] = []
        start = position = self._continue_long_message(data, 0, out) if self._remaining else 0
        size, unpack, drops_rows = len(data), _HEADER.unpack_from, self.drops_rows
        if drops_rows and size > PIECE // 4:
            # Nothing else slows the sender now, and the event loop must get round to the cancel request.
            self._transport.pause_reading()
            asyncio.get_running_loop().call_later(0.002, self._resume)
        while position + 5 <= size:
            kind, length = unpack(data, position)
            end = position + length + 1
            if end <= size and kind == _COPY_DATA:
                if drops_rows:
                    if start < position:
                        out.append(data[start:position])
                    start = end
                position = end
                continue
            if kind == _NOTICE or (kind == _COPY_DATA and drops_rows) or length > PIECE:
                if kind in (_ERROR, _NOTICE) and size < min(end, position + PIECE):
                    break
                warning = kind == _NOTICE and _WARNING.search(data, position + 5, min(end, position + PIECE))
                if warning and len(self.warnings) < _MOST_WARNINGS:
                    self.warnings.append(warning[1].decode(errors="replace"))
                out.append(data[start:position])
                if length > LARGEST_MESSAGE and kind not in (_COPY_DATA, _ERROR, _NOTICE):
                    self.overflowed = True
                    self._transport.abort()
                    return
                if kind == _ERROR:
                    out.append(_cut_error(data[position + 5 : position + PIECE]))
                elif kind not in (_COPY_DATA, _NOTICE):
                    out.append(data[position : position + 5])
                self._kind, self._remaining = kind, length - 4
                start = position = self._continue_long_message(data, position + 5, out)
            elif end <= size:
                position = end
            else:
                break
        out.append(data[start:position])
        self._held = data[position:]
        # Once for each packet: asyncpg expects no more rows until it has handed these over.
        if packet := b"".join(out):
            self._driver.data_received(packet)

    def _continue_long_message(self, data: bytes, start: int, out: list[bytes]) -> int:
        piece = data[start : start + self._remaining]
        self._remaining -= len(piece)
        if self._kind == _COPY_DATA:
            if piece and not self.drops_rows:
                out += _HEADER.pack(_COPY_DATA, len(piece) + 4), piece
        elif self._kind not in (_ERROR, _NOTICE):
            out.append(piece)
        return start + len(piece)

    def _resume(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._driver.connection_lost(exc)

    def pause_writing(self) -> None:
        self._driver.pause_writing()

    def resume_writing(self) -> None:
        self._driver.resume_writing()


def _cut_error(fields: bytes) -> bytes:
    # SQLSTATE comes before the message, so it survives. One NUL ends the last field, and one the list.
    body = fields.decode(errors="ignore").encode().rstrip(b"\0") + b"\0\0"
    return _HEADER.pack(_ERROR, len(body) + 4) + body


class FilteredConnection(asyncpg.Connection):
    def __init__(self, protocol: Any, transport: asyncio.Transport, *rest: Any) -> None:
        super().__init__(protocol, transport, *rest)
        self.filter = Filter(protocol, transport)
        transport.set_protocol(self.filter)
        # As libpq does. Without probes, a router forgets the connection during a long query.
        link = transport.get_extra_info("socket")
        if link.family in (socket.AF_INET, socket.AF_INET6):
            link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in ("TCP_KEEPIDLE", 30), ("TCP_KEEPALIVE", 30), ("TCP_KEEPINTVL", 5):
                if hasattr(socket, option):
                    link.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
