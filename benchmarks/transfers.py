"""Money transfers under every kind of failure: `uv run python -m benchmarks.transfers`."""

import asyncio
import random
import re
from collections import Counter

import click

from benchmarks.concurrent_client import ConcurrentClient
from benchmarks.failure import Failure
from sql_helper.demo.cluster import Cluster

SERVERS, CALLERS, ACCOUNTS = 4, 16, 200
# The journal has no key of its own, so only the ledger can stop a transfer from being entered twice.
SCHEMA = f"""
CREATE TABLE account AS SELECT id, 0 AS balance FROM generate_series(1, {ACCOUNTS}) AS id;
ALTER TABLE account ADD PRIMARY KEY (id);
CREATE TABLE journal (entry serial, transfer int);
"""
TRANSFER = """
UPDATE account SET balance = balance - $3::int WHERE id = $1;
UPDATE account SET balance = balance + $3::int WHERE id = $2;
INSERT INTO journal (transfer) VALUES ($4) RETURNING entry
"""
LEVELS = "read committed", "repeatable read", "serializable"
CUT = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'sql-helper'"
WORTH_RETRYING = {"connection_failed", "outcome_unknown", "transaction_conflict", "unknown_task", "server killed"}


async def run(cluster: Cluster, count: int, seed: int) -> None:
    chance, tally = random.Random(seed), Counter[str]()
    transfers = [[*sorted(chance.sample(range(1, ACCOUNTS + 1), 2)), chance.randint(1, 99), n] for n in range(count)]
    waiting, entries = list(transfers), {}
    servers = [await ConcurrentClient(cluster.url(), writes="rows").start() for _ in range(SERVERS)]

    async def send(params: list[int]) -> None:
        for _ in range(1000):
            server = chance.choice(servers)
            text = await server.call("execute_write", sql=TRANSFER, params=params, idempotency_key=f"t{params[3]}")
            while text and text.startswith("running"):
                text = await server.call("get_query_result", task_id=re.search('task_id="(.*?)"', text)[1])
            tally[word := re.match(r"\w+", text)[0] if text else "server killed"] += 1
            if word in ("committed", "replayed"):
                entry = int(text.rpartition("\n")[2])
                if entries.setdefault(params[3], entry) != entry:
                    raise Failure(f"transfer {params[3]} was answered with two different rows")
                return
            if word not in WORTH_RETRYING:
                raise Failure(text)
            await asyncio.sleep(0.1)
        raise Failure(f"transfer {params[3]} never went through")

    async def call() -> None:
        while waiting:
            params = waiting.pop()
            await asyncio.gather(*(send(params) for _ in range(chance.choice([1, 1, 2, 3]))))

    async def disturb() -> None:
        while waiting:
            await asyncio.sleep(chance.uniform(0.2, 1))
            tally[fault := chance.choice(["fault: kill -9", "fault: cut", "fault: cut", "fault: crash"])] += 1
            if fault.endswith("-9"):
                await servers[number := chance.randrange(SERVERS)].kill()
                servers[number] = await ConcurrentClient(cluster.url(), writes="rows").start()
            elif fault.endswith("cut"):
                await asyncio.to_thread(cluster.run_script, CUT)
            else:
                await asyncio.to_thread(cluster.restart, "immediate")

    try:
        await asyncio.gather(disturb(), *(call() for _ in range(CALLERS)))
    finally:
        await asyncio.gather(*(server.kill() for server in servers))
    for name, number in sorted(tally.items()):
        click.echo(f"{name}: {number:,}")
    balances = Counter[int]()
    for payer, payee, amount, _ in transfers:
        balances.update({payer: -amount, payee: amount})
    if _pairs(cluster, "SELECT transfer, entry FROM journal") != sorted(entries.items()) or len(entries) != count:
        raise Failure("the journal does not hold each transfer once, as it was reported")
    if any(balances[account] != balance for account, balance in _pairs(cluster, "TABLE account")):
        raise Failure("a balance is wrong")
    click.echo(f"Each of {count:,} transfers was applied exactly once.")


def _pairs(cluster: Cluster, sql: str) -> list[tuple[int, ...]]:
    return sorted(tuple(map(int, line.split("|"))) for line in cluster.run_script(sql).splitlines())


@click.command()
@click.option("--count", default=5000, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--isolation", type=click.Choice(LEVELS), default=LEVELS[0], show_default=True)
def main(count: int, seed: int, isolation: str) -> None:
    with Cluster() as cluster:
        cluster.run_script(f"{SCHEMA} ALTER DATABASE postgres SET default_transaction_isolation = '{isolation}'")
        asyncio.run(run(cluster, count, seed))


if __name__ == "__main__":
    main()
