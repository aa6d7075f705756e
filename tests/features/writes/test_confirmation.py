import sys

import pytest
from mcp import Client, StdioServerParameters, types

from tests.support.client import serve

DESTRUCTIVE = [
    "DROP TABLE account",
    "TRUNCATE account",
    "ALTER TABLE account RENAME balance TO identity; ALTER TABLE account DROP identity",
    "ALTER TABLE account DROP COLUMN balance",
    "DELETE FROM account",
    "DELETE FROM account WHERE id > 999",
    "DO $$BEGIN EXECUTE 'SELECT 1'; END$$",
]


async def test_a_host_that_cannot_ask_gets_no_destructive_write(bank, tmp_path):
    async with serve(bank.db.url, {"HOME": tmp_path, "USERPROFILE": tmp_path}, writes="all") as server:
        for sql in DESTRUCTIVE:
            reply = await bank.write(sql, via=server, max_affected_rows=5000)
            assert reply.code == "confirmation_required", sql
            assert " approve " in reply.text
        assert await bank.untouched()
        for sql in "ALTER TABLE account ALTER balance DROP DEFAULT, DROP CONSTRAINT account_pkey", bank.add:
            assert (await bank.write(sql, via=server, max_affected_rows=5000)).text.startswith("committed")


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_the_person_decides_with_no_lock_held(bank, mode):
    questions, answers = [], [("decline", None), ("accept", {"approve": False}), ("accept", {"approve": True})]

    async def ask(_context, params):
        questions.append((params.message, await bank.db.open_transactions()))
        action, content = answers.pop(0)
        return types.ElicitResult(action=action, content=content)

    env = {"DB_URL": bank.db.url, "SQL_HELPER_WRITES": "rows"}
    command = StdioServerParameters(command=sys.executable, args=["-m", "sql_helper"], env=env)
    call = {
        "sql": "DELETE FROM account WHERE id > $1",
        "params": ["500"],
        "idempotency_key": "k",
        "max_affected_rows": 1500,
    }
    async with Client(command, mode=mode, elicitation_callback=ask) as client:
        replies = [(await client.call_tool("execute_write", call)).content[0].text for _ in range(4)]
    assert [reply[:8] for reply in replies] == ["declined", "declined", "committe", "replayed"]
    assert [("1500 rows" in text, "'500'" in text, open_transactions) for text, open_transactions in questions] == [
        (True, True, 0)
    ] * 3
    assert await bank.state() == "500 0"


async def test_an_answer_is_good_for_its_own_call_alone(bank):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    }
    yes = {"inputResponses": {"confirm": {"action": "accept", "content": {"approve": True}}}}
    async with serve(bank.db.url, handshake=False, writes="rows", confirm="always") as server:

        async def call(key, **more):
            arguments = {"sql": bank.add, "idempotency_key": key}
            return await server.request(
                "tools/call", {"name": "execute_write", "arguments": arguments, "_meta": meta, **more}
            )

        state = (await call("a", **yes))["result"]["requestState"]
        assert "error" in await call("b", requestState=state, **yes)
        assert "error" in await call("a", requestState="confirm", **yes)
        assert await bank.untouched()
        assert (await call("a", requestState=state, **yes))["result"]["content"][0]["text"].startswith("committed")


async def test_a_slow_write_that_proves_large_asks_on_the_next_call(bank):
    sql = "DELETE FROM account WHERE (SELECT true FROM pg_sleep(1))"
    async with serve(bank.db.url, capabilities={"elicitation": {}}, writes="rows", wait_seconds=0.7) as server:

        async def approve(_request):
            return {"action": "accept", "content": {"approve": True}}

        server.on_request = approve
        assert (
            "Send the same execute_write call again"
            in (await bank.write(sql, "k", server, max_affected_rows=2000)).text
        )
        assert (await bank.write(sql, "k", server, max_affected_rows=2000)).first_line == "committed: DELETE 2000"
