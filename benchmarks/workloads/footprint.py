"""The time to start, and the memory for a huge result."""

import re
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from statistics import median

from benchmarks.client import Client
from benchmarks.failure import Failure
from benchmarks.servers import OURS
from benchmarks.workloads.workload import Bench, Figure

_ROWS = 2_000_000
_MANY = f"SELECT r.*, g FROM rentals r, generate_series(1, {_ROWS // 50_000}) g"


def start_up(bench: Bench) -> list[Figure]:
    seconds, bare = defaultdict(list), []
    for _ in range(3 if bench.quick else 11):
        for server in bench.servers:
            start = time.perf_counter()
            with server.client(bench.folder) as client:
                client.request("tools/list", {})
                seconds[server.name].append(time.perf_counter() - start)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import mcp.server, os; os._exit(0)"], check=True)
        bare.append(time.perf_counter() - start)
    return [
        Figure("Start to tools/list", "s", {name: median(values) for name, values in seconds.items()}),
        Figure("A bare import of mcp.server", "s", {OURS: median(bare)}),
    ]


def two_million_rows(bench: Bench) -> list[Figure]:
    """Ours keeps every row for paging. A peer that dies counts with the peak that it had reached."""
    peaks = {}
    with bench.servers[0].client(bench.folder) as client:
        pages = _first_and_last_page(client)
        peaks[OURS] = client.peak_megabytes()
    for server in bench.servers[1:]:
        with server.client(bench.folder) as client:
            done = threading.Event()
            threading.Thread(target=_watch, args=(client, done)).start()
            with suppress(Failure):
                server.read(client, _MANY)
            done.set()
            peaks[server.name] = client.peak_megabytes()
    return [Figure("Two million rows, peak memory", "MB", peaks), *pages]


def _first_and_last_page(client: Client) -> list[Figure]:
    task_id = re.search('task_id="(.*?)"', client.call("start_long_query", {"sql": _MANY}).texts[0])[1]
    figures = []
    for label, offset in ("first", 0), ("last", _ROWS - 100):
        replies = [client.call("get_query_result", {"task_id": task_id, "offset": offset}) for _ in range(50)]
        if not replies[-1].texts[0].startswith(f"rows {offset + 1}-{offset + 100} of {_ROWS}"):
            raise Failure(replies[-1].texts[0][:200])
        figures.append(
            Figure(f"The {label} page of two million rows", "ms", {OURS: median(r.seconds for r in replies) * 1000})
        )
    return figures


def _watch(client: Client, done: threading.Event) -> None:
    while not done.wait(0.02):
        client.peak_megabytes()
