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

    async def state(self):
        return (await self.db.psql("SELECT count(*) || ' ' || sum(balance) FROM account"))[0][0]

    async def untouched(self):
        return await self.state() == "2000 0"


@pytest.fixture(scope="module")
async def _writer(postgres):
    async with postgres.database() as db, serve(db.url, writes="all", confirm="off") as server:
        yield db, server


@pytest.fixture
async def bank(_writer):
    await _writer[0].execute(ACCOUNTS + "DROP SCHEMA IF EXISTS sql_helper CASCADE")
    return Bank(*_writer)
