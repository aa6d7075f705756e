import asyncio
import hashlib
import subprocess
import sys

import pytest

from sql_helper.features.writes.ledger import request_hash
from tests.support.client import serve
from tests.support.proxy import proxied
from tests.support.waiting import eventually


async def test_writes_are_off_by_default(server):
    assert "execute_write" not in [tool["name"] for tool in (await server.request("tools/list"))["result"]["tools"]]
    assert (await server.call("execute_write", sql="DELETE FROM orders", idempotency_key="k")).code == "unknown_tool"


async def test_a_key_runs_once_and_belongs_to_its_request(bank):
    first, again = await bank.write(bank.add, "k"), await bank.write(bank.add + "\n", "k")
    assert (first.first_line, first.header, first.rows) == ("committed: UPDATE 1", ["balance:numeric"], [["1.10"]])
    assert again.status.startswith("replayed, not run again; first committed at 20")
    assert (again.header, again.rows) == (first.header, first.rows)
    assert (await bank.write(bank.add.replace("1.10", "2"), "k")).code == "key_conflict"
    assert await bank.state() == "2000 1.10"


def test_the_hash_of_a_request_is_the_documented_one():
    assert request_hash(" é ", ["1", None]) == hashlib.sha256(rb'["\u00e9",["1",null]]').hexdigest()


async def test_duplicates_from_two_processes_wait_for_the_first_even_past_the_lock_timeout(bank):
    slow = bank.add.replace("RETURNING", "AND (SELECT true FROM pg_sleep(1)) RETURNING")
    settings = {"writes": "rows", "lock_timeout_seconds": 0.3, "wait_seconds": 0.2}
    async with serve(bank.db.url, **settings) as one, serve(bank.db.url, **settings) as two:
        await bank.write("DELETE FROM account WHERE false")
        replies = await asyncio.gather(*(bank.write(slow, "k", via) for via in [one, two] * 6))
    assert sorted(reply.text[:8] for reply in replies) == ["committe"] + ["replayed"] * 11
    assert [reply.rows for reply in replies] == [[["1.10"]]] * 12
    assert await bank.state() == "2000 1.10"


async def test_a_failure_a_cancel_and_a_dry_run_leave_the_key_free(bank):
    assert (await bank.write(f"{bank.add}; SELECT 1 / 0", "k")).code == "invalid_value"
    request = bank.server.begin("execute_write", sql=f"{bank.add}; SELECT pg_sleep(600)", idempotency_key="k")
    await eventually(bank.db.sleepers)
    bank.server.send({"method": "notifications/cancelled", "params": {"requestId": request}})
    dry = await bank.write(bank.add, "k", dry_run="true")
    assert (dry.status.partition("\n")[0], dry.rows) == ("dry run, rolled back: UPDATE 1", [["1.10"]])
    assert await bank.untouched()
    assert (await bank.write(bank.add, "k")).text.startswith("committed")


@pytest.mark.parametrize("fate", ["committed", "not committed", "unknown"])
async def test_the_connection_is_lost_at_commit(bank, fate):
    await bank.write("DELETE FROM account WHERE false")
    async with proxied(bank.db.url) as proxy, serve(proxy.url, writes="rows") as server:

        def cut(data):
            if b"COMMIT\0" in data:
                proxy.on_request, proxy.refuses = None, fate == "unknown"
                proxy.cut()

        proxy.on_request, proxy.withholds = cut, b"COMMIT\0" if fate == "not committed" else None
        reply = await bank.write(bank.add, "k", server)
    assert reply.text.startswith({"not committed": "connection_failed", "unknown": "outcome_unknown"}.get(fate, fate))
    assert await bank.untouched() == (fate == "not committed")
    assert (await bank.write(bank.add, "k")).rows == [["1.10"]]
    assert await bank.state() == "2000 1.10"


async def test_returned_rows_are_kept_up_to_a_size_and_an_age(bank):
    sql = "UPDATE account SET balance = 1 WHERE id <= 900 RETURNING repeat('x', 1999)"
    assert "of 900;" in (await bank.write(sql, "k")).status
    assert "returned 900 rows, of which the ledger keeps 1 MB" in (await bank.write(sql, "k")).status
    await bank.db.execute("UPDATE sql_helper.write_ledger SET committed_at = now() - interval '8 days'")
    async with serve(bank.db.url, writes="rows") as later:
        reply = await bank.write(sql, "k", later)
        assert "UPDATE 900\nits 900 returned rows expired" in reply.text
        await eventually(lambda: bank.db.value("SELECT returned_rows IS NULL FROM sql_helper.write_ledger"))


async def test_a_plain_role_needs_migrate_and_then_has_keys_of_its_own(bank):
    role = f"{bank.db.name}_clerk"
    await bank.db.execute(
        f"CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA public TO {role}; GRANT ALL ON account TO {role}"
    )
    async with serve(bank.db.url_for(role, "p"), writes="rows") as clerk:
        assert "sql-helper migrate" in (await bank.write(bank.add, "k", clerk)).text
        for said in "is now at version", "is already at version":
            assert said in subprocess.check_output(
                [sys.executable, "-m", "sql_helper", "migrate", bank.db.url], text=True
            )
        assert (await bank.write(bank.add, "k")).rows == [["1.10"]]
        assert (await bank.write(bank.add, "k", clerk)).rows == [["2.20"]]
        assert (await clerk.read("SELECT role_name FROM sql_helper.write_ledger")).rows == [[role]]


async def test_a_newer_ledger_is_refused(bank):
    await bank.write("DELETE FROM account WHERE false")
    await bank.db.execute("INSERT INTO sql_helper.migrations VALUES (999)")
    assert "newer" in (await bank.write(bank.add)).text
    assert await bank.untouched()


async def test_a_statement_outside_a_transaction(bank):
    sql = "CREATE UNIQUE INDEX CONCURRENTLY one_each ON account (balance)"
    assert "without dry_run" in (await bank.write(sql, dry_run=True)).text
    assert "send it alone" in (await bank.write(f"{bank.add}; VACUUM")).text
    failed = await bank.write(sql, "k")
    assert failed.code == "constraint_violation"
    assert "DROP INDEX CONCURRENTLY one_each;" in failed.text
    assert (await bank.write("DROP INDEX CONCURRENTLY one_each", "k")).text == "committed: DROP INDEX"
    assert (await bank.write("DROP INDEX CONCURRENTLY one_each", "k")).text.startswith("replayed")


async def test_an_interrupted_index_build_is_never_run_again(bank):
    sql = "CREATE INDEX CONCURRENTLY slow ON account (balance)"
    async with bank.db.connect() as holder, serve(bank.db.url, writes="all", wait_seconds=0) as server:
        await holder.execute("BEGIN; UPDATE account SET id = id WHERE id = 1")
        task = (await server.call("execute_write", sql=sql, idempotency_key="k")).next_call
        await eventually(lambda: bank.db.value("SELECT to_regclass('slow')"))
        assert "interrupted" in (await server.call("cancel_query", **task)).text
    reply = await bank.write(sql, "k")
    assert reply.code == "interrupted"
    assert "DROP INDEX CONCURRENTLY slow;" in reply.text
