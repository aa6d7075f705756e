"""Many callers, random cancels and database restarts: `uv run python -m benchmarks.stress`."""

import asyncio
import random
import re
import time
from collections import Counter
from contextlib import suppress
from statistics import median

import click
import psutil

from benchmarks.concurrent_client import ConcurrentClient
from benchmarks.failure import Failure
from sql_helper.demo.cluster import Cluster

CALLERS = 64
POOL = 8
ANSWER_SECONDS = 60
# What a restart, a cancel or a full queue may rightly cause.
EXPECTED_ERRORS = {"connection_failed", "cancelled", "busy", "unknown_task"}


class Caller:
    def __init__(self, client: ConcurrentClient, seed: str, tally: Counter[str]) -> None:
        self._client, self._chance, self._tally = client, random.Random(seed), tally

    async def act(self) -> None:
        chance = self._chance
        mark, rows = chance.getrandbits(48), chance.choice([1, 1, 1, 1, 50, 3000, 40_000])
        pause = chance.choice([0] * 20 + [0.05, 0.4])
        sql = f"SELECT {mark}, g, md5(g::text) FROM pg_sleep({pause}), generate_series(1, {rows}) g"
        tool = "start_long_query" if chance.random() < 0.1 else "run_read_query"
        request_id, answer = self._client.begin(tool, sql=sql)
        if chance.random() < 0.15:
            await asyncio.sleep(chance.random() ** 3 / 2)
            self._client.cancel(request_id)
            self._tally["calls cancelled"] += 1
            return
        text, offset = await self._answered(answer), 0
        while text.startswith("running"):
            if chance.random() < 0.2:
                await self._follow("cancel_query", text)
            text = await self._follow("get_query_result", text)
        if self._check(text, mark, offset) and "task_id" in text:
            offset = chance.randrange(min(rows, 10_000))
            self._check(await self._follow("get_query_result", text, offset=offset), mark, offset)

    async def _follow(self, tool: str, text: str, **arguments: int) -> str:
        task_id = re.search('task_id="(.*?)"', text)[1]
        return await self._answered(self._client.begin(tool, task_id=task_id, **arguments)[1])

    async def _answered(self, answer: "asyncio.Future[str | None]") -> str:
        with suppress(TimeoutError):
            if (text := await asyncio.wait_for(answer, ANSWER_SECONDS)) is not None:
                self._tally["calls answered"] += 1
                return text
        raise Failure("a call that was not cancelled got no answer")

    def _check(self, text: str, mark: int, offset: int) -> bool:
        if (code := text.partition(":")[0]) in EXPECTED_ERRORS:
            self._tally[code] += 1
            return False
        rows = [line.split("\t")[:2] for line in text.partition("\n\n")[2].split("\n")[1:]]
        if not rows or rows != [[str(mark), str(offset + n + 1)] for n in range(len(rows))]:
            raise Failure(f"wrong reply for {mark} at {offset}: {text[:500]}")
        self._tally["rows checked"] += len(rows)
        return True


async def run(cluster: Cluster, seconds: float, seed: int) -> None:
    client = await ConcurrentClient(cluster.url(), wait_seconds=0.3, max_connections=POOL).start()
    process, tally, deadline = psutil.Process(client.process.pid), Counter[str](), time.monotonic() + seconds
    samples: list[tuple[float, int, int]] = []

    async def call(number: int) -> None:
        caller = Caller(client, f"{seed} {number}", tally)
        while time.monotonic() < deadline:
            await caller.act()

    async def disturb() -> None:
        chance = random.Random(seed)
        while time.monotonic() + (pause := chance.uniform(5, 25)) < deadline:
            await asyncio.sleep(pause)
            await asyncio.to_thread(cluster.stop, chance.choice(["fast", "immediate"]))
            await asyncio.to_thread(cluster.start)
            tally["database restarts"] += 1

    async def sample() -> None:
        while time.monotonic() < deadline:
            samples.append((process.memory_info().rss / 1e6, process.num_fds(), len(process.net_connections("tcp"))))
            await asyncio.sleep(0.5)

    try:
        await asyncio.gather(disturb(), sample(), *map(call, range(CALLERS)))
    finally:
        await client.kill()
    for name, number in sorted(tally.items()):
        click.echo(f"{name}: {number:,}")
    click.echo(f"answers repeated or under a wrong id: {client.unexpected}")
    # The first quarter is left out: kept results take that long to reach their limit.
    quarter, grew = len(samples) // 4, []
    for name, values in zip(["memory, MB", "descriptors", "connections"], zip(*samples, strict=True), strict=True):
        early, late = median(values[quarter : 2 * quarter]), median(values[3 * quarter :])
        click.echo(f"{name}: median {early:.0f} in the second quarter, {late:.0f} in the last; peak {max(values):.0f}")
        if late > early * 1.1 + 2:
            grew.append(name)
    if client.unexpected or grew:
        raise Failure(f"{client.unexpected} unexpected answers; grew: {grew}")


@click.command()
@click.option("--seconds", default=600.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(seconds: float, seed: int) -> None:
    with Cluster() as cluster:
        asyncio.run(run(cluster, seconds, seed))


if __name__ == "__main__":
    main()
