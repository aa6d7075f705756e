"""A TCP proxy on loopback that can go silent or cut its connections, as a network does."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit


class Proxy:
    def __init__(self, host, port):
        self._upstream = host, port
        self._writers = set()
        self._silenced = set()
        self.url = ""
        self.silent = False
        self.refuses = False
        self.on_request = None
        """Is shown what a client sends, just after it was passed on."""
        self.withholds = None
        """A packet with these bytes in it is not passed on."""
        self.round_trips = 0
        """How often a client has written after it was answered, or on a new connection."""
        self._is_answered = True

    def silence_open_connections(self):
        """As after a change of network: they stay dead, and new ones work."""
        self._silenced |= self._writers

    def cut(self):
        for writer in self._writers:
            writer.transport.abort()

    async def accept(self, client_reader, client_writer):
        if self.refuses:
            client_writer.transport.abort()
            return
        server_reader, server_writer = await asyncio.open_connection(*self._upstream)
        self._writers |= {client_writer, server_writer}
        await asyncio.gather(
            self._copy(client_reader, server_writer, from_client=True),
            self._copy(server_reader, client_writer, from_client=False),
        )

    def _count(self, data, from_client):
        if from_client and self._is_answered and not _is_unawaited(data):
            self.round_trips += 1
        self._is_answered = not from_client or (self._is_answered and _is_unawaited(data))

    async def _copy(self, reader, writer, from_client):
        with suppress(OSError):
            while data := await reader.read(65536):
                if not self.silent and writer not in self._silenced:
                    writer.write(b"" if self.withholds and self.withholds in data else data)
                    await writer.drain()
                    self._count(data, from_client)
                    if from_client and self.on_request:
                        self.on_request(data)
        if not self.silent and writer not in self._silenced:
            writer.close()


def _is_unawaited(data):
    """The server sends a lone ROLLBACK without waiting for its answer. A flight with a query in it has a Describe."""
    return data.endswith(b"S\0\0\0\4") and b"D\0\0\0\6" not in data and len(data) < 200


@asynccontextmanager
async def proxied(url):
    address = urlsplit(url)
    proxy = Proxy(address.hostname, address.port)
    listener = await asyncio.start_server(proxy.accept, "127.0.0.1", 0)
    proxy.url = url.replace(f"{address.hostname}:{address.port}", f"127.0.0.1:{listener.sockets[0].getsockname()[1]}")
    try:
        yield proxy
    finally:
        listener.close()
        proxy.cut()
