import re
import secrets

import pytest

from tests.support.client import serve

ACCOUNTS = """
DROP SCHEMA IF EXISTS public CASCADE; CREATE SCHEMA public;
CREATE TABLE account (id int PRIMARY KEY, balance numeric NOT NULL DEFAULT 0);
INSERT INTO account SELECT generate_series(1, 2000);
"""


class Bank:
    """A table of 2,000 accounts, and a server that may write to it."""

    add = "UPDATE account SET balance = balance + 1.10 WHERE id = 1 RETURNING balance"

    def __init__(self, db, server):
        self.db, self.server = db, server

    async def write(self, sql, key=None, via=None, **arguments):
        server = via or self.server
        key = key or secrets.token_hex(8)
        return await server.settle(await server.call("execute_write", sql=sql, idempotency_key=key, **arguments))

    async def undo(self, key, via=None):
        server = via or self.server
        return await server.settle(await server.call("undo_write", idempotency_key=key))

    async def contents(self, *tables):
        return [sorted(await self.db.psql(f"SELECT t::text FROM {table} t")) for table in tables]

    async def state(self):
        return (await self.db.psql("SELECT count(*) || ' ' || sum(balance) FROM account"))[0][0]

    async def untouched(self):
        return await self.state() == "2000 0"


@pytest.fixture(scope="module")
async def _writer(postgres):
    async with postgres.database() as db, serve(db.url, writes="all", confirm="off") as server:
        yield db, server


YES = {"action": "accept", "content": {"approve": True}}


class Person:
    """Sits at a host that can ask, and notes the questions."""

    def __init__(self, bank, server):
        self.bank, self.server = bank, server
        self.questions = []
        self.answers = []
        server.on_request = self._answer

    async def write(self, sql, *answers, **arguments):
        """Each question takes the next answer, and is declined if there is none."""
        self.questions, self.answers = [], list(answers)
        return await self.bank.write(sql, via=self.server, **{"max_affected_rows": 5000, **arguments})

    async def losses(self, sql, **arguments):
        """What the question lists, without the sizes in bytes."""
        reply = await self.write(sql, **arguments)
        assert reply.code == "declined", reply.text
        listed = re.findall(r"^- (.*)", self.questions[0].partition("```")[0], re.MULTILINE)
        return [re.sub(r"table of \d+ .B, ", "", line) for line in listed]

    async def _answer(self, request):
        self.questions.append(request["params"]["message"])
        return self.answers.pop(0) if self.answers else {"action": "decline"}


@pytest.fixture(scope="module")
async def _asking(_writer, tmp_path_factory):
    home = dict.fromkeys(["HOME", "USERPROFILE"], tmp_path_factory.mktemp("home"))
    async with serve(_writer[0].url, home, capabilities={"elicitation": {}}, writes="all") as server:
        yield server


@pytest.fixture
def person(bank, _asking):
    return Person(bank, _asking)


@pytest.fixture
async def clerk(bank):
    """An ordinary role with a server of its own, which is given rights by `await clerk.grant(…)`."""
    role = f"{bank.db.name}_{secrets.token_hex(4)}"
    await bank.write("DELETE FROM account WHERE false")
    await bank.db.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA public TO {role}")
    async with serve(bank.db.url_for(role, "p"), writes="rows", confirm="off") as server:
        clerk = Bank(bank.db, server)
        clerk.grant = lambda rights: bank.db.execute(f"GRANT {rights} TO {role}")
        yield clerk


@pytest.fixture
async def bank(_writer):
    await _writer[0].execute(ACCOUNTS + "DROP SCHEMA IF EXISTS sql_helper CASCADE")
    return Bank(*_writer)
