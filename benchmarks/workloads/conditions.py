"""A point read in conditions other than one caller on a quiet, near, small database."""

import random
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from statistics import median

from benchmarks.client import Client
from benchmarks.delay import delayed
from benchmarks.failure import Failure
from benchmarks.servers import OURS, Server
from benchmarks.workloads.reads import RENTALS, Read
from benchmarks.workloads.search import many_tables
from benchmarks.workloads.workload import Bench, Figure

CALLERS = 16
DELAY_SECONDS = 0.02
_POINT = "SELECT * FROM rentals WHERE id = {}"


def many_callers(bench: Bench) -> list[Figure]:
    rates, chance, batch = defaultdict(list), random.Random(0), 300 if bench.quick else 2000
    ids = chance.sample(range(1, RENTALS.size), 6 * batch)
    with ExitStack() as stack:
        turns = [(server, stack.enter_context(server.client(bench.folder))) for server in bench.servers]
        for start in range(0, len(ids), batch):
            wanted = ids[start : start + batch]
            for server, client in chance.sample(turns, len(turns)):
                calls = [{"sql": _POINT.format(n), **server.read_options} for n in wanted]
                replies, seconds = client.overlap(server.read_tool, calls, CALLERS)
                if [int(row["id"]) for texts in replies for row in server.parse_rows(texts)] != wanted:
                    raise Failure(f"{server.name} mixed up its callers' rows")
                rates[server.name].append(batch / seconds)
    by_server = {name: median(values[1:]) for name, values in rates.items()}
    return [Figure(f"1 row, {CALLERS} callers at once", "calls/s", by_server, more_is_better=True)]


def network_delay(bench: Bench) -> list[Figure]:
    with delayed(bench.cluster.port, DELAY_SECONDS) as port:
        servers = bench.servers_for(bench.cluster.url().replace(f":{bench.cluster.port}/", f":{port}/"))
        milliseconds, _ = Read("", RENTALS, rows=1, rounds=30)(replace(bench, servers=servers))
    return [replace(milliseconds, label=f"1 row, with {DELAY_SECONDS * 1000:.0f} ms of network delay")]


def amid_commits(bench: Bench) -> list[Figure]:
    with bench.commits(bench.cluster.url()):
        return Read("1 row, amid constant commits", RENTALS, rows=1, rounds=1000)(bench)[:1]


def among_many_tables(bench: Bench) -> list[Figure]:
    figures = []
    for count in 20, 20_000:
        url = many_tables(bench, count)
        bench.cluster.run_script("CREATE TABLE rentals AS SELECT generate_series(1, 50) AS id", url.rpartition("/")[2])
        ours = bench.servers_for(url)[0]
        with ours.client(bench.folder) as client:
            figures.append(_ours(f"1 row, among {count:,} tables", ours, client, map(_POINT.format, range(1000))))
            with bench.commits(url):
                label = f"1 row, among {count:,} tables, amid commits"
                figures.append(_ours(label, ours, client, map(_POINT.format, range(1000, 2000))))
    return figures


def long_sql(bench: Bench) -> list[Figure]:
    ours, figures = bench.servers[0], []
    with ours.client(bench.folder) as client:
        for kilobytes in 1, 10, 100, 900:
            branches = " ".join(f"WHEN {n:06} THEN lower('v{n:06}')" for n in range(kilobytes * 1000 // 34))
            texts = (f"SELECT CASE item_id {branches} END FROM rentals WHERE id = {n}" for n in range(1, 10))
            figures.append(_ours(f"1 row, from {kilobytes} KB of SQL", ours, client, texts))
    return figures


def _ours(label: str, ours: Server, client: Client, texts: Iterable[str]) -> Figure:
    return Figure(label, "ms", {OURS: median(ours.read(client, sql).seconds for sql in texts) * 1000})
