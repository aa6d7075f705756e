"""Takes stdin and stdout for the protocol alone, and joins them to the event loop."""

import asyncio
import os
import socket
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

_READ_SIZE = 1 << 16


def claim() -> tuple[int, int]:
    """Private copies of stdin and stdout. From now on a stray print goes to stderr, and a child reads nothing."""
    wire = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform == "win32":
        import msvcrt

        for descriptor in wire:
            msvcrt.setmode(descriptor, os.O_BINARY)
    return wire


async def connect(wire: tuple[int, int], reader: asyncio.Protocol, writer: asyncio.Protocol) -> None:
    """A thread costs as much time as a small query, so one is used only for what the event loop cannot watch."""
    loop = asyncio.get_running_loop()
    stdin, stdout = wire
    if _is_pipe(stdin):
        await loop.connect_read_pipe(lambda: reader, os.fdopen(stdin, "rb", 0))
    else:
        await _bridge(reader, lambda link: _pump(lambda: os.read(stdin, _READ_SIZE), link.sendall))
    if _is_pipe(stdout):
        await loop.connect_write_pipe(lambda: writer, os.fdopen(stdout, "wb", 0))
    else:
        await _bridge(writer, lambda link: _pump(lambda: link.recv(_READ_SIZE), lambda data: _write(stdout, data)))


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


async def _bridge(protocol: asyncio.Protocol, copy: Callable[[socket.socket], None]) -> None:
    """Stands a socket in for a file, a terminal or a Windows pipe."""
    ours, theirs = socket.socketpair()

    def run() -> None:
        with theirs, suppress(OSError):
            copy(theirs)

    await asyncio.get_running_loop().create_connection(lambda: protocol, sock=ours)
    threading.Thread(target=run, daemon=True).start()


def _pump(read: Callable[[], bytes], write: Callable[[bytes], None]) -> None:
    while data := read():
        write(data)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
