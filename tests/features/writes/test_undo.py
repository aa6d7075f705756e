import asyncio

import pytest

from tests.features.writes.conftest import YES, Bank
from tests.support.client import serve
from tests.support.waiting import eventually

OFFER = "undo_write with this key can take it back"
ITEMS = """
CREATE TABLE item (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text UNIQUE, price numeric, doc json,
    doubled numeric GENERATED ALWAYS AS (price * 2) STORED, changed timestamptz DEFAULT '2020-01-01'
);
INSERT INTO item (code, price, doc) SELECT 'c' || g, g + 0.50, '{"a":  1}' FROM generate_series(1, 20) g;
"""


def trigger(event, body, table="item"):
    return f"""
        CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; RETURN coalesce(NEW, OLD); END$$;
        CREATE TRIGGER fire {event} ON {table} FOR EACH ROW EXECUTE FUNCTION fire()"""


@pytest.fixture(autouse=True)
async def _items(bank):
    await bank.db.execute(ITEMS)


async def check_undone(bank, sql, *tables, **arguments):
    before = await bank.contents(*tables)
    done = await bank.write(sql, "k", **arguments)
    assert OFFER in done.status, done.text
    assert await bank.contents(*tables) != before
    undone = await bank.undo("k")
    assert undone.text.startswith("committed"), undone.text
    assert await bank.contents(*tables) == before


async def check_refused(bank, why, *tables):
    before = await bank.contents(*tables)
    reply = await bank.undo("k")
    assert (reply.code, why in reply.text) == ("undo_refused", True), reply.text
    assert await bank.contents(*tables) == before


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE item SET price = 0, doc = NULL WHERE id < 9 RETURNING *",
        "UPDATE item SET price = random() WHERE random() < 0.5 OR id = 1",
        "UPDATE item SET price = 1 WHERE id IN (SELECT id FROM item ORDER BY random() LIMIT 3 FOR UPDATE SKIP LOCKED)",
        'WITH a AS (TABLE account) UPDATE ONLY public.item AS "old" SET (price, code) = (a.id, a.id) FROM a WHERE a.id = old.id',
        "DELETE FROM item i USING account a WHERE a.id = i.id AND a.id % 3 = 0 -- a comment",
        "INSERT INTO item (price) SELECT id FROM account WHERE id < 50",
        "INSERT INTO item (code, price) VALUES ('c1', 7), ('new', 8) ON CONFLICT (code) DO UPDATE SET price = excluded.price",
        "INSERT INTO item (code) VALUES ('c1'), ('new') ON CONFLICT DO NOTHING",
        "UPDATE item SET code = NULL WHERE id = 1; UPDATE item SET code = 'c1' WHERE id = 2; DELETE FROM item WHERE id < 3",
        "INSERT INTO item (code) VALUES ('x'); UPDATE item SET price = 1 WHERE code = 'x'; DELETE FROM account WHERE id = 1",
    ],
)
async def test_an_undo_restores_every_value(bank, sql):
    await check_undone(bank, sql, "item", "account")


async def test_it_happens_once_and_is_in_the_ledger_without_its_values(bank):
    await bank.write("DELETE FROM item WHERE code = 'c7'", "k")
    assert OFFER in (await bank.write("DELETE FROM item WHERE code = 'c7'", "k")).text
    replies = await asyncio.gather(bank.undo("k"), bank.undo("k"))
    assert [reply.text[:8] for reply in replies] == ["committe", "replayed"]
    async with serve(bank.db.url, writes="rows") as other:
        assert (await bank.undo("k", other)).text.startswith("replayed")
        assert "it was undone at" in (await bank.write("DELETE FROM item WHERE code = 'c7'", "k", other)).text
        await bank.write(bank.add, "elsewhere")
        assert "no old values are kept" in (await bank.undo("elsewhere", other)).text
    assert "7.50" not in str(await bank.contents("sql_helper.write_ledger"))
    assert await bank.db.value("SELECT count(*) FROM item") == 20


async def test_tables_that_refer_to_each_other_and_to_themselves(bank):
    await bank.db.execute("""
        CREATE TABLE node (tenant text, id int, parent int, item int REFERENCES item, PRIMARY KEY (tenant, id),
            FOREIGN KEY (tenant, parent) REFERENCES node) PARTITION BY LIST (tenant);
        CREATE TABLE node_a PARTITION OF node FOR VALUES IN ('a'); CREATE TABLE node_b PARTITION OF node DEFAULT;
        INSERT INTO node VALUES ('a', 1, 2, 1), ('a', 2, 1, 1), ('b', 1, NULL, 2)""")
    script = (
        "UPDATE node SET item = 1 WHERE tenant = 'b'; DELETE FROM node WHERE item = 1; DELETE FROM item WHERE id = 1"
    )
    await check_undone(bank, script, "node", "item")


async def test_values_that_moved_along_a_unique_index(bank):
    await bank.db.execute("""
        CREATE TABLE rank (id int PRIMARY KEY, place int UNIQUE);
        INSERT INTO rank SELECT g, g FROM generate_series(1, 300) g; ANALYZE rank""")
    await check_undone(bank, "UPDATE rank SET place = place - 1 WHERE id <= 100", "rank")


async def test_a_key_whose_operators_are_off_the_search_path(bank):
    await bank.db.execute("""
        CREATE SCHEMA IF NOT EXISTS aside; CREATE EXTENSION IF NOT EXISTS citext SCHEMA aside;
        CREATE TABLE login (name aside.citext PRIMARY KEY, n int); INSERT INTO login VALUES ('Ada', 1)""")
    await check_undone(bank, "UPDATE login SET name = 'ADA', n = 2 WHERE n = 1", "login")


@pytest.mark.parametrize("rival", ["UPDATE item SET price = 100 WHERE id = 1", "SELECT FROM item FOR KEY SHARE"])
async def test_the_old_values_are_those_that_were_replaced(bank, rival):
    async with bank.db.connect() as other:
        await other.execute(f"BEGIN; {rival}")
        writing = asyncio.create_task(bank.write("UPDATE item SET price = price + 1 WHERE id < 3", "k"))
        await eventually(lambda: writing.done() or bank.db.lock_waiters())
        await other.execute("COMMIT")
        assert OFFER in (await writing).status
    assert not (await bank.undo("k")).is_error
    first = "100" if rival.startswith("UPDATE") else "1.50"
    assert await bank.db.psql("SELECT price FROM item WHERE id < 3 ORDER BY id") == [[first], ["2.50"]]


async def test_an_upsert_that_meets_a_row_too_new_to_see(bank):
    async with bank.db.connect() as other:
        await other.execute("BEGIN; INSERT INTO account VALUES (9000, 5)")
        sql = "INSERT INTO account VALUES (9000, 6) ON CONFLICT (id) DO UPDATE SET balance = excluded.balance"
        writing = asyncio.create_task(bank.write(sql, "k"))
        await eventually(bank.db.lock_waiters)
        await other.execute("COMMIT")
        await writing
    await bank.undo("k")
    assert await bank.state() == "2001 5"


@pytest.mark.parametrize(
    ("sql", "since", "why"),
    [
        (
            "UPDATE item SET price = 0 WHERE id < 5",
            "UPDATE item SET doc = '1' WHERE id = 2",
            "row id=2 of public.item has changed since the write, in doc",
        ),
        ("UPDATE item SET price = 0 WHERE id < 5", "DELETE FROM item WHERE id = 2", "has been deleted"),
        ("UPDATE item SET code = 'x' WHERE id = 1", "INSERT INTO item (code) VALUES ('c1')", "duplicate key"),
        ("DELETE FROM account WHERE id < 3", "INSERT INTO account VALUES (2)", "duplicate key"),
        ("INSERT INTO item (code) VALUES ('x')", "UPDATE item SET price = 1 WHERE code = 'x'", "has changed since"),
        ("INSERT INTO item (code) VALUES ('x')", "INSERT INTO part VALUES (21)", "1 deleted in part"),
        ("DELETE FROM account WHERE id = 1", "ALTER TABLE account ALTER balance TYPE int", "altered or replaced"),
        ("DELETE FROM account WHERE id = 1", "ALTER TABLE account ADD extra int", "altered or replaced"),
        ("DELETE FROM account WHERE id = 1", "DROP TABLE account", "dropped or renamed"),
        (
            "DELETE FROM item WHERE id = 1",
            trigger("BEFORE INSERT", "NEW.code = md5(NEW.code)"),
            "code would not get its old value",
        ),
        ("DELETE FROM item WHERE id = 1", trigger("BEFORE INSERT", "RETURN NULL"), "a trigger keeps it"),
        ("DELETE FROM item WHERE id = 1", trigger("AFTER INSERT", "INSERT INTO part VALUES (2)"), "other rows"),
    ],
)
async def test_it_is_whole_or_refused(bank, sql, since, why):
    await bank.db.execute("CREATE TABLE part (item int REFERENCES item ON DELETE CASCADE)")
    assert OFFER in (await bank.write(sql, "k")).status
    await bank.db.execute(since)
    await check_refused(bank, why, "item", "part", *([] if "DROP" in since else ["account"]))


async def test_a_refused_undo_can_be_tried_again(bank):
    await bank.write("DELETE FROM account WHERE id = 1", "k")
    await bank.db.execute("INSERT INTO account VALUES (1, 5)")
    await check_refused(bank, "duplicate key", "account")
    await bank.db.execute("DELETE FROM account WHERE id = 1")
    await bank.undo("k")
    assert await bank.untouched()


@pytest.mark.parametrize(
    ("set_up", "sql", "why"),
    [
        ("CREATE TABLE t (n int)", "INSERT INTO t VALUES (1)", "has no primary key"),
        ("CREATE VIEW t AS TABLE account", "DELETE FROM t WHERE id = 1", "is not a table"),
        ("CREATE TABLE t (extra int) INHERITS (account)", "DELETE FROM account WHERE id = 1", "inherit"),
        (
            "CREATE TABLE t (id int REFERENCES account ON DELETE CASCADE); INSERT INTO t VALUES (1)",
            "DELETE FROM account WHERE id = 1",
            "made further changes",
        ),
        (
            "CREATE RULE r AS ON DELETE TO account DO INSTEAD UPDATE account SET balance = 1 WHERE id = OLD.id",
            "DELETE FROM account WHERE id = 1; UPDATE item SET price = 0 WHERE id = 1",
            "a rule",
        ),
        ("", "UPDATE account SET id = id + 5000 WHERE id = 1", "changes a primary key"),
        (
            "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, n int); INSERT INTO t VALUES (1, 1), (2, 2)",
            "UPDATE t SET id = 3 - id WHERE true",
            "primary key that is deferrable",
        ),
        (
            "CREATE TABLE t (id int PRIMARY KEY, n int UNIQUE); INSERT INTO t VALUES (1, 1)",
            "INSERT INTO t VALUES (2, 1) ON CONFLICT (n) DO UPDATE SET id = excluded.id",
            "a change of key",
        ),
        (
            trigger("AFTER INSERT", "UPDATE item SET price = 0 WHERE id = 1", "account"),
            "INSERT INTO account VALUES (0) ON CONFLICT (id) DO UPDATE SET balance = 1",
            "made further changes",
        ),
        (
            "CREATE RULE r AS ON DELETE TO account DO INSTEAD NOTHING",
            "INSERT INTO account VALUES (0)",
            "a rule would rewrite the DELETE",
        ),
        (
            "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, repeat('x', 9000000))",
            "DELETE FROM t WHERE id = 1",
            "is over 8 MB",
        ),
        ("", "UPDATE account SET balance = 0 WHERE id = 1", "no value was changed"),
        ("", "INSERT INTO account SELECT generate_series(2001, 12001)", "more than 10,000 rows"),
        (
            "",
            "INSERT INTO account SELECT g FROM generate_series(2001, 12001) g WHERE pg_sleep(0) IS NOT NULL",
            "more than 10,000",
        ),
        ("", "WITH gone AS (DELETE FROM account WHERE id = 1) SELECT 1", "CTE"),
        ("", "DELETE FROM account WHERE id = 1; COMMENT ON TABLE account IS 'x'", "more than change rows"),
        ("", "TRUNCATE account", "only what an INSERT"),
        ("", "UPDATE item SET doc = to_json(repeat('x', 9000000)) WHERE id = 1", "is over 8 MB"),
    ],
)
async def test_the_status_says_why_not(bank, set_up, sql, why):
    await bank.db.execute(set_up or "SELECT")
    reply = await bank.write(sql, "k", max_affected_rows=20000)
    assert reply.text.startswith("committed"), reply.text
    assert why in reply.status.partition("it cannot be undone: ")[2]
    await check_refused(bank, why, "account")


async def test_postgres_stops_making_images_once_the_record_is_full(bank):
    await bank.db.execute("""
        CREATE TABLE doc (id int PRIMARY KEY, n int, body text);
        INSERT INTO doc SELECT g, 0, repeat('x', 1000000) FROM generate_series(1, 100) g""")
    reply = await bank.write("UPDATE doc SET n = 1 WHERE true RETURNING current_setting('sql_helper.bytes_made')")
    assert "take more than 64 MB" in reply.status
    assert int(reply.rows[-1][0]) < 90_000_000


async def test_the_offer_names_a_trigger_that_only_the_undo_will_fire(bank):
    await bank.db.execute(trigger("BEFORE DELETE", "RETURN NULL"))
    assert "unless a trigger on DELETE of public.item" in (await bank.write("INSERT INTO item DEFAULT VALUES")).status
    assert "unless" not in (await bank.write("UPDATE item SET price = 0 WHERE id = 1")).status


@pytest.mark.parametrize("style", ["SQL, DMY", "Postgres, MDY"])
async def test_times_come_back_whatever_their_style(postgres, style):
    async with postgres.database() as db:
        await db.execute(f"""
            CREATE TABLE item (at timestamptz PRIMARY KEY, more timestamptz[], n int, changed timestamptz);
            INSERT INTO item VALUES ('2020-02-03 00:00+00', '{{2020-02-03 00:00+00}}', 0);
            {trigger("BEFORE INSERT", "NEW.changed = now()")};
            ALTER DATABASE {db.name} SET DateStyle = '{style}'; ALTER DATABASE {db.name} SET TimeZone = 'Asia/Kolkata'""")
        async with serve(db.url, writes="rows", confirm="off") as server, db.connect() as other:
            bank = Bank(db, server)
            await other.execute("BEGIN; SELECT FROM item FOR KEY SHARE")
            updated = await bank.write("UPDATE item SET more = NULL WHERE n = 0 RETURNING at::text", "update")
            await other.execute("COMMIT")
            assert updated.rows[0][0].endswith(" IST"), "the caller's own SQL keeps the style"
            assert "the write is undone" in (await bank.undo("update")).text
            await bank.write("DELETE FROM item WHERE n = 0", "delete")
            assert "set anew: item.changed" in (await bank.undo("delete")).text
        assert await db.value("SELECT at = '2020-02-03 00:00+00' AND more = ARRAY[at] FROM item")


async def test_the_largest_write_that_can_be_undone(bank):
    await bank.db.execute("INSERT INTO item (doc) SELECT to_json(repeat('\"', 500)) FROM generate_series(21, 10000)")
    await check_undone(bank, "DELETE FROM item", "item", max_affected_rows=10000)


@pytest.mark.parametrize("sql", ["UPDATE item SET price = 0 WHERE id = 1; " * 2, "DELETE FROM item WHERE id = 1"])
async def test_a_trigger_that_only_stamps_the_row(bank, sql):
    await bank.db.execute(trigger("BEFORE INSERT OR UPDATE", "NEW.changed = now()"))
    await bank.write(sql, "k")
    assert "all is restored but what triggers set anew: item.changed\n" in (await bank.undo("k")).text
    assert await bank.db.psql("SELECT price, doubled FROM item WHERE id = 1") == [["1.50", "3.00"]]


async def test_recording_changes_nothing_under_row_security_or_without_select(bank, clerk):
    await bank.db.execute("""
        ALTER TABLE item ENABLE ROW LEVEL SECURITY;
        CREATE POLICY sees ON item FOR SELECT USING (id < 4); CREATE POLICY deletes ON item FOR DELETE USING (true)""")
    await clerk.grant("SELECT, DELETE ON item")
    await clerk.grant("INSERT ON account")
    deleted = await clerk.write("DELETE FROM item", max_affected_rows=20)
    assert deleted.text == "committed: DELETE 20\nit cannot be undone: row security binds this role on public.item"
    assert "may not read all of" in (await clerk.write("INSERT INTO account VALUES (0)")).text
    await clerk.grant("SELECT ON account")
    assert "may not delete from" in (await clerk.write("INSERT INTO account VALUES (-1)")).text


async def test_a_role_that_may_set_one_column(bank, clerk):
    await bank.db.execute(trigger("BEFORE UPDATE", "NEW.changed = now()"))
    await clerk.grant("SELECT, UPDATE (price) ON item")
    await clerk.write("UPDATE item SET price = 0 WHERE id = 1", "k")
    assert not (await clerk.undo("k")).is_error
    assert await bank.db.psql("SELECT price FROM item WHERE id = 1") == [["1.50"]]


async def test_a_write_that_recording_would_fail_runs_without(cluster):
    cluster.run_script("CREATE DATABASE bytes ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    cluster.run_script(r"CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, E'\xff')", "bytes")
    async with serve(cluster.url("bytes"), writes="rows") as server:
        reply = await server.call("execute_write", sql="DELETE FROM t WHERE id = 1", idempotency_key="k")
    assert reply.text == "committed: DELETE 1\nit cannot be undone: its old values could not be read (SQLSTATE 22021)"


async def test_an_error_is_about_the_callers_own_text(bank):
    assert "at end of input" in (await bank.write("UPDATE item SET price = 1 WHERE id =")).text
    assert "RETURNING ▶prise" in (await bank.write("DELETE FROM item WHERE id = $1 RETURNING prise", params=[1])).text


async def test_a_large_undo_asks_as_any_write_does(person, bank):
    await person.write("DELETE FROM account WHERE id > 500", YES, key="k")
    assert (await bank.undo("k", person.server)).code == "declined"
    assert person.questions[-1].startswith("Take back this write")
    assert "DELETE FROM account WHERE id > 500" in person.questions[-1]
    person.answers = [YES]
    await bank.undo("k", person.server)
    assert await bank.untouched()
