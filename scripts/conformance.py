"""Runs the MCP conformance suite's generic scenarios. The others need tools made for the suite."""

import asyncio
import re
import sys
from contextlib import closing, suppress
from functools import partial

from scripts.programs import TOKEN, http_server, npx, report

_SUITE = "@modelcontextprotocol/conformance@0.1.16"
_SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "completion-complete",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


async def _add_token(port: int, from_suite: asyncio.StreamReader, to_suite: asyncio.StreamWriter) -> None:
    """The suite cannot send one. With one request to a connection, only the first line has to be found."""
    from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
    to_server.write(await from_suite.readline() + f"Authorization: Bearer {TOKEN}\r\nConnection: close\r\n".encode())
    await asyncio.gather(_copy(from_suite, to_server), _copy(from_server, to_suite))


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with closing(target), suppress(ConnectionError):
        while data := await source.read(65536):
            target.write(data)
            await target.drain()


async def _check(port: int) -> bool:
    results = []
    async with await asyncio.start_server(partial(_add_token, port), "127.0.0.1", 0) as wrapper:
        url = f"http://127.0.0.1:{wrapper.sockets[0].getsockname()[1]}/mcp"
        for scenario in _SCENARIOS:
            run = await asyncio.to_thread(npx, _SUITE, "server", "--url", url, "--scenario", scenario)
            tally = re.search(r"Passed: [1-9].*", run.stdout)
            name = f"{scenario} ({tally[0]})" if tally else scenario
            results.append(report(name, run.returncode == 0 and bool(tally), run.stdout + run.stderr))
    return all(results)


if __name__ == "__main__":
    with http_server() as port:
        sys.exit(not asyncio.run(_check(port)))
