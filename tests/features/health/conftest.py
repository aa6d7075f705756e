import asyncio
import secrets
from contextlib import AsyncExitStack

import pytest

from sql_helper.demo.cluster import HOST
from sql_helper.features.health.diagnose import diagnose_database
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import Database
from sql_helper.jobs.registry import Capacity, Registry
from sql_helper.settings import load
from tests.support.postgres import Postgres
from tests.support.waiting import eventually


class Diagnosis(str):
    def finding(self, words):
        """The finding whose title has `words`, or an empty string."""
        lines = self.partition("\n\n")[2].replace("\n  ", "\0").split("\n")
        return next((line.replace("\0", "\n") for line in lines if words in line.partition("\0")[0]), "")

    def fix(self, words):
        return self.finding(words).partition("\nfix: ")[2].split("\n")

    def gap(self, check):
        gaps = [line for line in self.split("\n") if line.startswith("not checked: ") and check in line.split(": ")[1]]
        assert not gaps or check not in self.partition("\nchecked: ")[2].partition("\n")[0]
        return "\n".join(gaps)


@pytest.fixture
def diagnose():
    """Runs in this process, so that a test can lower a threshold that takes days or gigabytes to reach.

    With `until`, it is repeated until there is such a finding, as counters reach other sessions with a delay.
    """

    async def run(url, topic="health", until=None, seconds=0, **thresholds):
        database, registry = Database(load(url).databases[0]), Registry(Capacity())
        replies = []

        async def look():
            reply = await diagnose_database(Call(database, registry), topic, Thresholds(**thresholds), seconds)
            replies.append(Diagnosis(reply.render()))
            return not until or replies[-1].finding(until)

        try:
            await eventually(look)
        finally:
            print(*replies[-1:])
            await registry.close(1)
            await database.pool.close(1)
        return replies[-1]

    return run


@pytest.fixture
async def client(db):
    """Opens a session and runs `sql`, to its end or, with `waits`, until it has that type of wait event."""
    async with AsyncExitStack() as stack:

        async def start(sql="", waits=None, on=db):
            connection = await stack.enter_async_context(on.connect())
            if waits:
                task = asyncio.create_task(connection.execute(sql))
                stack.push_async_callback(_stop, task)
                seen = "SELECT wait_event_type = $2 FROM pg_stat_activity WHERE pid = $1"
                await eventually(lambda: on.value(seen, connection.get_server_pid(), waits))
            elif sql:
                await connection.execute(sql)
            return connection

        yield start


async def _stop(task):
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


@pytest.fixture
async def reader(db):
    """The name and URL of a role with no grants."""
    name = f"reader_{secrets.token_hex(4)}"
    await db.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
    yield name, db.url_for(name, "secret")
    await db.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")


@pytest.fixture
def database_of():
    async def find(cluster):
        return (await Postgres.at(HOST, cluster.port, cluster.password, cluster.bin_dir)).admin

    return find
