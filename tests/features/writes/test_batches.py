import asyncio
import re

import pytest

from tests.features.writes.conftest import YES
from tests.features.writes.test_undo import trigger
from tests.support.client import serve
from tests.support.proxy import proxied
from tests.support.waiting import eventually

ADD = "UPDATE account SET balance = balance + 1 WHERE id > 0"
# It cannot pass row 1000 while a test holds that row's lock.
HOLD = "BEGIN; SELECT FROM account WHERE id = 1000 FOR UPDATE"
IN_BATCHES = {"batch_rows": 300, "max_affected_rows": 5000}
LOGINS = """
CREATE TABLE login (account int REFERENCES account ON DELETE CASCADE, is_recent bool);
INSERT INTO login SELECT id FROM account WHERE id % 4 = 0"""
BALANCES = "SELECT min(balance), max(balance) FROM account"


async def test_each_row_is_changed_once_and_the_keys_are_erased(bank):
    reply = await bank.write(ADD, "k", **IN_BATCHES)
    assert reply.text == "committed: UPDATE 2000\nin 7 batches\nit cannot be undone: it was made in batches"
    assert await bank.db.value("SELECT count(DISTINCT xmin::text) FROM account") == 7
    assert await bank.contents("sql_helper.batch_progress") == [[]]
    for arguments in IN_BATCHES, {}:
        assert (await bank.write(ADD, "k", **arguments)).text.startswith("replayed")
    assert await bank.state() == "2000 2000"


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE event SET n = n + 1",
        "UPDATE event e SET n = a.id FROM account a WHERE a.id = e.n * 2 OR e.n = 3 AND a.id = 1 -- OR binds loosely",
        "WITH even AS (SELECT id FROM account WHERE id % $1 = 0) DELETE FROM event WHERE n IN (TABLE even)",
        "DELETE FROM ONLY event_b AS e USING account a WHERE a.id = e.n AND a.id % 97 = 0",
        "UPDATE event SET n = (SELECT max(id) FROM account) WHERE false",
    ],
)
async def test_batches_do_what_one_statement_does(bank, sql):
    await bank.db.execute("""
        CREATE TABLE event (tenant text, at timestamptz, n int, PRIMARY KEY (tenant, at)) PARTITION BY LIST (tenant);
        CREATE TABLE event_a PARTITION OF event FOR VALUES IN ('a', ''); CREATE TABLE event_b PARTITION OF event DEFAULT;
        INSERT INTO event
        SELECT (ARRAY['a', '', 'NULL', E'b\\\\"{,'])[g % 4 + 1], '2024-01-01'::timestamptz + g * interval '1.000001 s', g
        FROM generate_series(1, 1000) g""")
    async with bank.db.connect() as connection:
        await connection.execute(f"BEGIN; {sql.replace('$1', '2')}")
        expected = await connection.fetch("TABLE event ORDER BY 1, 2")
    reply = await bank.write(sql, params=[2] * sql.count("$1"), batch_rows=70, max_affected_rows=1000)
    assert reply.text.startswith("committed"), reply.text
    assert await bank.db.rows("TABLE event ORDER BY 1, 2") == [tuple(row) for row in expected]


async def test_few_matches_take_few_batches_and_none_is_too_large(bank):
    reply = await bank.write("UPDATE account SET balance = 1 WHERE id % 100 = 0 OR id > 1950", batch_rows=10)
    assert int(re.search(r"in (\d+) batches", reply.text)[1]) < 20
    largest = "SELECT count(*) FROM account WHERE balance = 1 GROUP BY xmin::text ORDER BY 1 DESC LIMIT 1"
    assert (await bank.db.value(largest), await bank.state()) == (10, "2000 69")


async def test_an_empty_table(bank):
    await bank.db.execute(f"TRUNCATE account; {trigger('BEFORE UPDATE', 'NULL', 'account')}")
    assert (await bank.write(ADD, **IN_BATCHES)).first_line == "committed: UPDATE 0"


async def test_the_present_time_is_the_same_for_every_batch(bank):
    await bank.db.execute("ALTER TABLE account ADD a timestamptz, ADD b timestamp, ADD c date")
    await bank.write("UPDATE account SET a = pg_catalog.now(), b = localtimestamp(3), c = current_date", **IN_BATCHES)
    assert await bank.db.rows("SELECT DISTINCT a > now() - interval '1 h', c = a::date FROM account") == [(True, True)]
    assert await bank.db.value("SELECT count(DISTINCT (a, b)) FROM account") == 1


@pytest.mark.parametrize("how", ["kill", "cancel"])
async def test_the_same_key_carries_on(bank, how):
    async with bank.db.connect() as other, serve(bank.db.url, writes="rows", confirm="off", wait_seconds=0) as first:
        await other.execute(HOLD)
        running = await first.call("execute_write", sql=ADD, idempotency_key="k", **IN_BATCHES)
        await eventually(bank.db.lock_waiters)
        status = await first.call("get_query_result", **running.next_call)
        assert "900 of about 2,000 rows in 3 batches so far" in status.text
        if how == "kill":
            first.process.kill()
        else:
            cancelled = await first.call("cancel_query", **running.next_call)
            assert cancelled.text.startswith("cancelled: stopped between batches, with 900 of about 2,000 rows")
    assert await bank.state() == "2000 900"
    assert (await bank.write(ADD, "k", max_affected_rows=5000)).code == "interrupted"
    await bank.db.execute("INSERT INTO account VALUES (5000, 1)")
    assert (await bank.write(ADD, "k", batch_rows=1000, max_affected_rows=5000)).first_line == "committed: UPDATE 2000"
    assert await bank.db.psql(BALANCES) == [["1", "1"]]


async def test_two_processes_with_one_key_share_the_work(bank):
    async with serve(bank.db.url, writes="rows", confirm="off") as other:
        calls = (bank.write(ADD, "k", via, batch_rows=50, max_affected_rows=5000) for via in (None, other))
        replies = await asyncio.gather(*calls)
    assert sorted(reply.text[:8] for reply in replies) == ["committe", "replayed"], [reply.text for reply in replies]
    assert await bank.db.psql(BALANCES) == [["1", "1"]]


@pytest.mark.parametrize("reaches_postgres", [True, False])
async def test_the_connection_is_lost_at_a_batchs_commit(bank, reaches_postgres):
    await bank.write("DELETE FROM account WHERE false", batch_rows=5000)
    async with proxied(bank.db.url) as proxy, serve(proxy.url, writes="rows", confirm="off") as server:

        def cut(data):
            if b"COMMIT\0" in data:
                proxy.on_request = proxy.withholds = None
                proxy.cut()

        proxy.on_request, proxy.withholds = cut, None if reaches_postgres else b"COMMIT\0"
        assert (await bank.write(ADD, "k", server, **IN_BATCHES)).first_line == "committed: UPDATE 2000"
    assert await bank.db.psql(BALANCES) == [["1", "1"]]


async def test_an_error_says_how_far_it_got(bank):
    await bank.db.execute("ALTER TABLE account ADD CONSTRAINT unlucky CHECK (id <> 1000 OR balance = 0)")
    reply = await bank.write(ADD, "k", **IN_BATCHES)
    assert reply.text.startswith("constraint_violation: stopped with 900 of about 2,000 rows in 3 batches committed")
    await bank.db.execute("ALTER TABLE account DROP CONSTRAINT unlucky")
    await bank.write(ADD, "k", **IN_BATCHES)
    assert await bank.db.psql(BALANCES) == [["1", "1"]]


async def test_without_its_progress_a_key_never_runs_again(bank):
    await bank.write("UPDATE account SET balance = balance + 1 / (1000 - id) WHERE id > 0", "k", **IN_BATCHES)
    await bank.db.execute("DELETE FROM sql_helper.batch_progress")
    again = await bank.write("UPDATE account SET balance = balance + 1 / (1000 - id) WHERE id > 0", "k", **IN_BATCHES)
    assert again.code == "interrupted"


async def test_the_limit_bounds_the_whole(bank):
    reply = await bank.write(ADD, "k", batch_rows=300)
    assert (reply.code, "give max_affected_rows=2000" in reply.text) == ("too_many_rows", True)
    assert await bank.untouched()
    uncountable = f"{ADD} AND random() >= 0"
    assert "stopped with 900 rows in 3 batches" in (await bank.write(uncountable, "k", batch_rows=300)).text
    assert (await bank.write(uncountable, "k", **IN_BATCHES)).first_line == "committed: UPDATE 2000"
    assert "batch_rows" in (await bank.write(ADD)).text


async def test_only_a_ceiling_that_the_owner_has_set_binds_the_whole(bank):
    huge = {"batch_rows": 300, "max_affected_rows": 1_000_000}
    assert "Add batch_rows" in (await bank.write(ADD, max_affected_rows=1_000_000)).text
    async with serve(bank.db.url, writes="rows", confirm="off", max_affected_rows=1500) as server:
        assert (await bank.write(ADD, via=server, **huge)).code == "too_many_rows"
    assert (await bank.write(ADD, **huge)).first_line == "committed: UPDATE 2000"


@pytest.mark.parametrize(
    ("set_up", "sql", "why"),
    [
        ("", "UPDATE account SET id = id + 5000", "sets the primary key"),
        ("", "UPDATE account SET (balance, id) = (1, id + 5000)", "sets the primary key"),
        ("", "UPDATE account SET balance = (SELECT max(balance) + 1 FROM account)", "it reads account"),
        ("", "DELETE FROM account a USING public.account b WHERE a.id = b.id + 1", "it reads account"),
        (
            "CREATE VIEW v AS TABLE account",
            "DELETE FROM account WHERE id - 1 IN (SELECT id FROM v)",
            "it reads account",
        ),
        (
            "CREATE FUNCTION n() RETURNS int8 STABLE LANGUAGE sql AS 'SELECT count(*) FROM account'",
            "DELETE FROM account WHERE id < n()",
            "it reads account",
        ),
        (
            LOGINS,
            "DELETE FROM account a WHERE NOT EXISTS (SELECT FROM login WHERE account = a.id AND is_recent)",
            "it reads login, which it also changes",
        ),
        (
            LOGINS,
            "DELETE FROM account a WHERE NOT EXISTS (SELECT FROM login WHERE account = a.id - 1)",
            "it reads login, which a cascade",
        ),
        (
            "CREATE TABLE rate AS SELECT 1 AS n;"
            + trigger("AFTER UPDATE", "EXECUTE 'UPDATE rate SET n = n + 1'", "account"),
            "UPDATE account SET balance = n FROM rate",
            "it reads rate",
        ),
        ("", "UPDATE account SET balance = (SELECT random())", "a subquery uses random"),
        ("", "INSERT INTO account VALUES (0)", "one UPDATE or one DELETE"),
        ("", f"{ADD}; {ADD}", "one UPDATE or one DELETE"),
        ("", f"{ADD} RETURNING id", "RETURNING"),
        ("CREATE VIEW v AS TABLE account", "DELETE FROM v", "is not a table"),
        ("ALTER TABLE account DROP CONSTRAINT account_pkey", ADD, "no primary key"),
        ("ALTER TABLE account ADD parent int REFERENCES account", "DELETE FROM account", "refer to each other"),
        (trigger("BEFORE UPDATE", "NEW.id = NEW.id + 5000", "account"), ADD, "changes the primary key"),
        (
            trigger("AFTER UPDATE", "DELETE FROM account WHERE id = NEW.id + 500", "account"),
            ADD,
            "more rows of the same",
        ),
    ],
)
async def test_what_batches_would_change_is_refused(bank, set_up, sql, why):
    await bank.db.execute(set_up or "SELECT")
    reply = await bank.write(sql, "k", **IN_BATCHES)
    assert (reply.code, why in reply.text) == ("invalid_argument", True), reply.text
    assert await bank.untouched()
    assert (await bank.write("DELETE FROM account WHERE false", "k")).text.startswith("committed")


@pytest.mark.parametrize(
    "childless", ["NOT EXISTS (SELECT 1 FROM login l WHERE l.account = a.id)", "id NOT IN (SELECT account FROM login)"]
)
async def test_rows_with_no_children_can_be_purged(bank, childless):
    await bank.db.execute(LOGINS)
    reply = await bank.write(f"DELETE FROM account a WHERE {childless}", **IN_BATCHES)
    assert (reply.first_line, await bank.state()) == ("committed: DELETE 1500", "500 0")


async def test_a_role_needs_to_read_only_the_key(bank, clerk):
    await bank.write("DELETE FROM account WHERE false", batch_rows=5000)
    await clerk.grant("UPDATE (balance) ON account")
    assert "may not read the primary key" in (await clerk.write("UPDATE account SET balance = 1", **IN_BATCHES)).text
    await clerk.grant("SELECT (id) ON account")
    assert (await clerk.write("UPDATE account SET balance = 1", **IN_BATCHES)).first_line == "committed: UPDATE 2000"


async def test_a_policy_that_reads_the_table_is_refused(bank, clerk):
    await bank.write("DELETE FROM account WHERE false", batch_rows=5000)
    await clerk.grant("ALL ON account")
    await bank.db.execute("ALTER TABLE account ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON account USING (id <= 500)")
    assert (await clerk.write(ADD, **IN_BATCHES)).first_line == "committed: UPDATE 500"
    await bank.db.execute("""
        CREATE FUNCTION is_member() RETURNS bool STABLE SECURITY DEFINER LANGUAGE sql
            AS 'SELECT EXISTS (SELECT FROM account WHERE id = 1)';
        ALTER POLICY p ON account USING (is_member())""")
    assert "a policy reads account" in (await clerk.write("DELETE FROM account WHERE id > 0", **IN_BATCHES)).text
    assert await bank.state() == "2000 500"


async def test_the_person_is_asked_once_for_the_whole(person, bank):
    await bank.db.execute("ALTER TABLE account ADD CONSTRAINT unlucky CHECK (id <> 1000 OR balance = 0)")
    assert (await person.write(ADD, key="k", batch_rows=300)).code == "declined"
    assert await bank.db.value("SELECT max(version) FROM sql_helper.migrations") == 1
    assert (await person.write(ADD, YES, key="k", batch_rows=300)).code == "constraint_violation"
    [question] = person.questions
    for part in "2000 rows by the statement itself", "in batches of 300", "update id=1: balance 0 → 1":
        assert part in question
    await bank.db.execute("ALTER TABLE account DROP CONSTRAINT unlucky")
    assert (await person.write(ADD, key="k", batch_rows=300, max_affected_rows=9000)).code == "declined"
    assert (await person.write(ADD, key="k", batch_rows=300)).first_line == "committed: UPDATE 2000"


async def test_a_dry_run_tries_the_first_batch(bank):
    reply = await bank.write(ADD, batch_rows=300, dry_run=True)
    assert reply.text.startswith(
        "dry run, rolled back: UPDATE 300 in the first batch\n2,000 rows match in all\n"
        "to commit it, give max_affected_rows=2000\npreview: the first rows"
    )
    assert await bank.untouched()


async def test_only_batches_need_the_second_format(bank, clerk):
    await clerk.grant("ALL ON account")
    assert (await clerk.write(bank.add, "old")).text.startswith("committed")
    assert await bank.db.value("SELECT max(version) FROM sql_helper.migrations") == 1
    assert "sql-helper migrate" in (await clerk.write(ADD, "k", **IN_BATCHES)).text
    await bank.write("DELETE FROM account WHERE false", batch_rows=5000)
    assert (await clerk.write(ADD, "k", **IN_BATCHES)).text.startswith("committed")
    assert (await clerk.write(bank.add, "old")).rows == [["1.10"]]
