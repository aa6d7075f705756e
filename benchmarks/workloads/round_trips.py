"""The round trips that each call waits for, on a database where another client commits constantly.

A call is timed with and without a network delay, and the difference is divided by that delay. So what a server sends
together counts once, and what it does not wait for does not count.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from urllib.parse import urlsplit

from benchmarks.client import Client
from benchmarks.delay import delayed
from benchmarks.failure import Failure
from benchmarks.servers import OURS, POOLED, Server
from benchmarks.workloads.interfaces import ON_SHOP
from benchmarks.workloads.workload import ROUND_TRIPS, Bench, Figure
from sql_helper.demo.shop import sample_sql
from tests.support.bouncer import bounced

_DELAY_SECONDS = 0.25
_NUMBERS = count(1000)

Ask = Callable[[Server, Client], object]
Visit = Sequence[tuple[str, Ask]]
"""The calls made of one newly started server, each with its label."""


def _read(sql: str) -> Ask:
    return lambda server, client: server.read(client, sql.format(next(_NUMBERS)))


def _typo(server: Server, client: Client) -> None:
    with suppress(Failure):
        server.read(client, f"SELECT emial FROM customers LIMIT {next(_NUMBERS)}")
        raise AssertionError(f"{server.name} found a column that is not there")


def _first_and_later(label: str, ask: Ask) -> Visit:
    return [(f"{label}, first", ask), (f"{label}, later", ask)]


def _tool(label: str) -> Visit:
    return _first_and_later(label, lambda _, client: ON_SHOP[label](client, next(_NUMBERS)))


_OF_EVERY_SERVER: Sequence[Visit] = [
    [
        *_first_and_later("A read", _read("SELECT * FROM orders WHERE order_id = {}")),
        ("A read of a new table", _read("SELECT * FROM payments WHERE order_id = {}")),
    ],
    _first_and_later("A misspelt column", _typo),
]
_OF_OURS: Sequence[Visit] = [
    _tool(label) for label in ON_SHOP if not label.startswith(("run_read_query", "undo_write"))
]


@dataclass(frozen=True)
class _Route:
    near: Sequence[Server]
    far: Sequence[Server]


def round_trips(bench: Bench) -> list[Figure]:
    url = bench.database("shop", sample_sql())
    with bench.commits(url), _pgbouncer(url) as pooled_url, _route(bench, url) as direct:
        by_server = {near.name: _count(bench, near, far) for near, far in zip(direct.near, direct.far, strict=True)}
        with _route(bench, pooled_url) as pooled:
            by_server[POOLED] = _count(bench, pooled.near[0], pooled.far[0])
    return [
        Figure(label, ROUND_TRIPS, {name: counts[label] for name, counts in by_server.items() if label in counts})
        for label in by_server[OURS]
    ]


def _count(bench: Bench, near: Server, far: Server) -> dict[str, int]:
    visits = _OF_EVERY_SERVER
    if near.name == OURS:
        visits = [*visits, *_OF_OURS]
        allowing = {"SQL_HELPER_WRITES": "rows", "SQL_HELPER_EXPORT_DIR": str(bench.folder / "out")}
        near, far = (replace(server, env={**server.env, **allowing}) for server in (near, far))
    _time(bench, near, visits, pause=0)  # makes the ledger, and the pooler's connections
    quick = _time(bench, near, visits, pause=0)
    slow = _time(bench, far, visits, pause=_DELAY_SECONDS)  # for whatever follows a reply
    return {label: round((slow[label] - quick[label]) / _DELAY_SECONDS) for label in quick}


def _time(bench: Bench, server: Server, visits: Sequence[Visit], pause: float) -> Mapping[str, float]:
    seconds = {}
    for visit in visits:
        with server.client(bench.folder) as client:
            for label, ask in visit:
                started = time.perf_counter()
                ask(server, client)
                seconds[label] = time.perf_counter() - started
                time.sleep(pause)
    return seconds


@contextmanager
def _route(bench: Bench, url: str) -> Iterator[_Route]:
    port = urlsplit(url).port
    with delayed(port, _DELAY_SECONDS) as far_port:
        yield _Route(bench.servers_for(url), bench.servers_for(url.replace(f":{port}/", f":{far_port}/")))


@contextmanager
def _pgbouncer(url: str) -> Iterator[str]:
    running = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            yield runner.run(running.enter_async_context(bounced(url, pool_size=4)))
        finally:
            runner.run(running.aclose())
