"""Backfills a million rows in batches, through kills and beside a client that keeps writing. Compares one UPDATE."""

import asyncio
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import asyncpg
import click

from benchmarks.client import Client
from benchmarks.failure import Failure
from sql_helper.demo.cluster import Cluster

ROWS = 1_000_000
BATCH_ROWS = 5000
KILLS = 3
GOAL = 2
TABLE = f"""
DROP TABLE IF EXISTS orders;
CREATE TABLE orders (id bigint PRIMARY KEY, total numeric, cents bigint DEFAULT 0, views int DEFAULT 0, note text);
INSERT INTO orders (id, total, note) SELECT g, g % 1000 + 0.99, md5(g::text) FROM generate_series(1, {ROWS}) g;
VACUUM ANALYZE orders;
CHECKPOINT;
"""
# It adds, so that a row which is changed twice shows.
BACKFILL = "UPDATE orders SET cents = cents + total * 100"
WRONG_ROWS_AND_VIEWS = "SELECT count(*) FILTER (WHERE cents <> total * 100), sum(views) FROM orders"
# A throwaway cluster does without these, but here each commit must cost what it does in production.
DURABLE = {"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on"}


@dataclass(frozen=True)
class Run:
    seconds: float
    rivals_writes: int
    rivals_longest_wait: float


async def beside_a_writer(cluster: Cluster, backfill: Callable[[], float]) -> Run:
    cluster.run_script(TABLE)
    connection = await asyncpg.connect(cluster.url())
    running = asyncio.create_task(asyncio.to_thread(backfill))
    waits = []
    while not running.done():
        started = time.perf_counter()
        await connection.execute("UPDATE orders SET views = views + 1 WHERE id = $1", random.randint(1, ROWS))
        waits.append(time.perf_counter() - started)
        await asyncio.sleep(0.005)
    seconds = await running
    wrong_rows, views = await connection.fetchrow(WRONG_ROWS_AND_VIEWS)
    await connection.close()
    if wrong_rows or views != len(waits):
        raise Failure(f"{wrong_rows} rows are wrong, and {len(waits) - views} of the other client's writes are lost")
    return Run(seconds, len(waits), max(waits))


def at_once(cluster: Cluster) -> float:
    started = time.perf_counter()
    cluster.run_script(BACKFILL)
    return time.perf_counter() - started


def in_batches(cluster: Cluster, key: str, folder: Path) -> float:
    """The seconds from each call to its kill or its end. Starting a process is not counted."""
    env = {"DB_URL": cluster.url(), "SQL_HELPER_WRITES": "rows", "SQL_HELPER_CONFIRM": "off"}
    env["SQL_HELPER_WAIT_SECONDS"] = "0.1"
    write = {"sql": BACKFILL, "idempotency_key": key, "batch_rows": BATCH_ROWS, "max_affected_rows": ROWS}
    seconds = 0.0
    for life in range(1, KILLS + 2):
        # Leaving the block kills the server.
        with Client("sql-helper", [sys.executable, "-m", "sql_helper"], env, folder) as client:
            started = time.perf_counter()
            [status] = client.call("execute_write", write).texts
            while status.startswith("running") and rows_done(status) < ROWS * life / (KILLS + 1):
                task_id = re.search(r'task_id="(.*?)"', status)[1]
                [status] = client.call("get_query_result", {"task_id": task_id}).texts
            seconds += time.perf_counter() - started
    if not status.startswith(f"committed: UPDATE {ROWS}"):
        raise Failure(f"the backfill ended with: {status}")
    return seconds


def rows_done(status: str) -> int:
    found = re.search(r"([\d,]+) of about", status)
    return int(found[1].replace(",", "")) if found else 0


@click.command()
@click.option("--rounds", default=3, show_default=True)
def main(rounds: int) -> None:
    """Time a backfill in batches against one UPDATE, on a throwaway PostgreSQL."""
    single, batched = [], []
    with tempfile.TemporaryDirectory() as folder, Cluster(settings=DURABLE) as cluster:
        for number in range(rounds):
            single.append(asyncio.run(beside_a_writer(cluster, partial(at_once, cluster))))
            backfill = partial(in_batches, cluster, f"backfill {number}", Path(folder))
            batched.append(asyncio.run(beside_a_writer(cluster, backfill)))
    for name, runs in ("One UPDATE", single), (f"Batches, killed {KILLS} times", batched):
        click.echo(
            f"{name}: {median(run.seconds for run in runs):.1f} s. The other client wrote "
            f"{median(run.rivals_writes for run in runs):.0f} times, and waited at most "
            f"{max(run.rivals_longest_wait for run in runs):.2f} s."
        )
    ratio = median(run.seconds for run in batched) / median(run.seconds for run in single)
    click.echo(f"Every row was changed once. Batches took {ratio:.2f} times as long; the goal is {GOAL}.")
    if ratio > GOAL:
        raise Failure("the goal is missed")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.backfill")
