"""A write harms nothing around it: other transactions, replication, other roles' secrets."""

import asyncio
import subprocess

import pytest

from tests.support.client import executable, serve
from tests.support.waiting import eventually

BIG = """
CREATE TABLE big AS SELECT g AS id, 0 AS n FROM generate_series(1, 30000) g;
CREATE TABLE copy (id int UNIQUE); ALTER TABLE big SET (autovacuum_enabled = off)"""
SIZE = "SELECT pg_relation_size('big') + pg_relation_size('copy'), (SELECT count(*) FROM big WHERE xmax::text <> '0')"
# As the first release stored it.
RELEASED_ENTRY = r"""
INSERT INTO sql_helper.write_ledger
  (role_name, idempotency_key, request_hash, committed_at, counts, returned_count, returned_columns, returned_rows)
VALUES ('postgres', 'old', '74275ba3b632728bbc99d30a9c6a34a5cd74651730d660464879a5b76cf4c46d',
  now(), 'UPDATE 1', 1, '[["balance", "numeric"]]', '\x372e35300a')"""
RELEASED_CALL = {"sql": "UPDATE account SET balance = $1 WHERE id = 1 RETURNING balance", "params": ["7.50"]}


def at_level(url, level):
    return f"{url}?options=-c%20default_transaction_isolation%3D{level.replace(' ', '%5C%20')}"


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE big SET n = 1 WHERE id > $1",
        "UPDATE ONLY big b SET n = (b.n IS DISTINCT FROM a.id)::int FROM account a WHERE b.id > $1 AND a.id < 3",
        "WITH low AS (SELECT $1::int AS id) DELETE FROM big USING low WHERE big.id > low.id RETURNING *",
        "WITH gone AS (DELETE FROM big WHERE $1 IS NULL OR id > $1 RETURNING id) INSERT INTO copy TABLE gone",
        "INSERT INTO copy (id) SELECT id FROM big JOIN (SELECT 1) s ON true WHERE id > $1 ON CONFLICT (id) DO UPDATE SET id = 0",
        "INSERT INTO copy (id) (SELECT id FROM big WHERE id > $1)",
        "UPDATE account SET id = id WHERE id = $1; DELETE FROM big WHERE id > $1",
    ],
)
async def test_a_write_far_over_its_limit_never_runs(bank, sql):
    await bank.db.execute(BIG)
    before = await bank.db.rows(SIZE)
    reply = await bank.write(sql, params=[5])
    assert "would have touched 29995 rows" in reply.text
    assert await bank.db.rows(SIZE) == before
    assert (await bank.write(sql, params=[5], max_affected_rows=60000)).text.startswith("committed")


async def test_a_very_large_write_asks_before_it_runs(bank, person):
    await bank.db.execute(BIG)
    before = await bank.db.rows(SIZE)
    assert "30000 rows" in (await person.losses("DELETE FROM big WHERE id > 0", max_affected_rows=30000))[0]
    assert await bank.db.rows(SIZE) == before


async def test_counting_first_neither_refuses_a_small_write_nor_has_an_effect(bank):
    role = f"{bank.db.name}_tenant"
    await bank.db.execute(f"""{BIG}; CREATE SEQUENCE s; INSERT INTO copy SELECT generate_series(3, 30000);
        CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA public TO {role}; GRANT ALL ON big TO {role};
        GRANT DELETE ON account TO {role}; ALTER TABLE big ENABLE ROW LEVEL SECURITY;
        CREATE POLICY sees ON big FOR SELECT USING (true); CREATE POLICY changes ON big FOR UPDATE USING (id < 4)""")
    assert (
        await bank.write("INSERT INTO copy SELECT id FROM big ON CONFLICT DO NOTHING")
    ).first_line == "committed: INSERT 2"
    assert (await bank.write("INSERT INTO copy SELECT -nextval('s') RETURNING id")).rows == [["-1"]]
    assert (await bank.write("DELETE FROM big WHERE 1 / n = 1")).code == "invalid_value"
    async with serve(bank.db.url_for(role, "p"), writes="rows") as tenant:
        assert (await bank.write("UPDATE big SET n = 1 WHERE id > 0", via=tenant)).first_line == "committed: UPDATE 3"
        assert (await bank.write("DELETE FROM account WHERE false", via=tenant)).first_line == "committed: DELETE 0"


async def test_counting_first_allows_for_earlier_statements_and_for_triggers_that_skip_rows(bank):
    await bank.db.execute(f"{BIG}; UPDATE big SET n = 1 WHERE id < 3")
    script = "INSERT INTO copy VALUES (0); UPDATE big SET n = 2 WHERE n NOT IN (TABLE copy)"
    assert (await bank.write(script)).first_line == "committed: INSERT 1; UPDATE 2"
    await bank.db.execute(
        "CREATE TRIGGER t BEFORE UPDATE ON big FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    )
    assert (await bank.write("UPDATE big SET n = 0 WHERE id > 0")).first_line == "committed: UPDATE 2"


async def test_serializable_keeps_its_invariant(bank):
    await bank.db.execute("CREATE TABLE doctor AS SELECT name, true AS on_call FROM unnest('{a,b}'::text[]) name")
    leave = "UPDATE doctor SET on_call = false WHERE name = $1 AND (SELECT count(*) FROM doctor, pg_sleep(0.3) WHERE on_call) > 1"
    async with serve(at_level(bank.db.url, "serializable"), writes="rows") as server:
        await bank.write(bank.add, via=server)
        replies = await asyncio.gather(*(bank.write(leave, via=server, params=[name]) for name in "ab"))
    assert sorted(reply.first_line for reply in replies) == ["committed: UPDATE 0", "committed: UPDATE 1"]


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
async def test_at_a_higher_level_a_rival_replays_and_the_ledger_is_not_read(bank, level):
    url = at_level(bank.db.url, level)
    slow = "UPDATE account SET balance = balance + 1 FROM pg_sleep(0.3) WHERE id = 1 RETURNING current_setting('transaction_isolation')"
    ledger_locks = """INSERT INTO account (id) VALUES (0) RETURNING
        (SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND pid = pg_backend_pid() AND relation::regclass::text ~ 'ledger')"""
    async with serve(url, writes="rows") as one, serve(url, writes="rows") as other:
        assert (await bank.write(ledger_locks, via=one)).rows == [["0"]]
        replies = await asyncio.gather(bank.write(slow, "k", one), bank.write(slow, "k", other))
    assert sorted((reply.text[:8], reply.rows) for reply in replies) == [
        ("committe", [[level]]),
        ("replayed", [[level]]),
    ]
    assert await bank.state() == "2001 1"


async def test_a_key_belongs_to_its_search_path(bank):
    await bank.db.execute("DROP SCHEMA IF EXISTS b CASCADE; CREATE SCHEMA b; CREATE TABLE b.account AS TABLE account")
    async with (
        serve(bank.db.url + "?schema=public", writes="rows") as a,
        serve(bank.db.url + "?options=-c%20search_path%3D%22public%22", writes="rows") as same,
        serve(bank.db.url + "?schema=b", writes="rows") as b,
    ):
        await bank.write(bank.add, "k", a)
        assert (await bank.write(bank.add, "k", b)).code == "key_conflict"
        assert (await bank.write(bank.add, "k", same)).status.endswith("UPDATE 1\nrows 1-1 of 1")


async def test_a_key_that_the_first_release_stored_replays(bank):
    await bank.write("DELETE FROM account WHERE false")
    await bank.db.execute(RELEASED_ENTRY)
    reply = await bank.write(key="old", **RELEASED_CALL)
    assert (reply.text[:8], reply.header, reply.rows) == ("replayed", ["balance:numeric"], [["7.50"]])
    assert await bank.untouched()


@pytest.mark.parametrize(
    "exposing", ["ALTER TABLE sql_helper.write_ledger OWNER TO clerk", "ALTER ROLE clerk BYPASSRLS"]
)
async def test_the_ledger_keeps_nothing_that_another_role_could_read(cluster, exposing):
    cluster.run_script("CREATE ROLE clerk; CREATE TABLE pay (amount int)")
    write = {"sql": "INSERT INTO pay VALUES (987654) RETURNING amount AS secret"}
    warn = {"sql": "DO $$BEGIN RAISE WARNING '987654'; END$$", "idempotency_key": "warn"}
    async with serve(cluster.url(), writes="all") as server:
        await server.call("execute_write", idempotency_key="before", **write)
    cluster.run_script(exposing)
    async with serve(cluster.url(), writes="all") as server:
        assert (await server.call("execute_write", idempotency_key="after", **write)).rows == [["987654"]]
        assert "987654" in (await server.call("execute_write", **warn)).text
        for key in "before", "after":
            assert "not in the ledger" in (await server.call("execute_write", idempotency_key=key, **write)).text
    assert "987654" not in cluster.run_script("SET bytea_output = escape; TABLE sql_helper.write_ledger")


async def test_the_ledger_is_not_made_under_a_publication_until_the_steps_are_taken(hosting):
    def migrate(database, *options):
        return subprocess.run(
            [executable(), "migrate", *options, cluster.url(database)], capture_output=True
        ).returncode

    with hosting.cluster(wal_level="logical") as cluster:
        cluster.run_script(
            "CREATE DATABASE copy; CREATE TABLE t (id int PRIMARY KEY); CREATE PUBLICATION p FOR ALL TABLES"
        )
        cluster.run_script("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        subscribing = f"CREATE SUBSCRIPTION s CONNECTION '{cluster.url()}' PUBLICATION p WITH (create_slot = false)"
        cluster.run_script(f"CREATE TABLE t (id int PRIMARY KEY); {subscribing}", "copy")
        async with serve(cluster.url(), writes="rows") as server:
            write = {"sql": "INSERT INTO t VALUES (1)", "idempotency_key": "k"}
            assert "migrate --published" in (await server.call("execute_write", **write)).text
            assert (migrate("postgres"), migrate("copy")) == (1, 0)
            cluster.run_script("DELETE FROM sql_helper.migrations", "copy")
            assert migrate("postgres", "--published") == 0
            cluster.run_script("ALTER SUBSCRIPTION s REFRESH PUBLICATION", "copy")
            assert (await server.call("execute_write", **write)).first_line == "committed: INSERT 1"
        arrived = "SELECT 1 FROM t, sql_helper.migrations, sql_helper.write_ledger"
        await eventually(lambda: cluster.run_script(arrived, "copy"))


@pytest.mark.parametrize(
    ("sql", "warns"),
    [
        ("GRANT SELECT ON account TO PUBLIC", True),
        ("GRANT UPDATE (balance) ON account TO PUBLIC", True),
        ("DO $$BEGIN EXECUTE 'GRANT ALL ON account TO PUBLIC'; END$$", True),
        ("ALTER TABLE guarded DISABLE ROW LEVEL SECURITY", True),
        ("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC; CREATE TABLE t ()", True),
        ("GRANT SELECT ON account TO PUBLIC; ALTER TABLE account ENABLE ROW LEVEL SECURITY", False),
        ("ALTER TABLE open ADD n int", False),
    ],
)
async def test_opening_a_table_to_everyone_is_warned_of(bank, sql, warns):
    await bank.db.execute("""CREATE TABLE open (); CREATE TABLE guarded (); GRANT ALL ON open, guarded TO PUBLIC;
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY""")
    for dry_run in True, False:
        assert ("open to PUBLIC with no row security" in (await bank.write(sql, dry_run=dry_run)).text) == warns


async def test_a_long_scripts_verdict_is_not_cut_off(bank):
    script = "".join(f"CREATE TABLE t{n} (a int); INSERT INTO t{n} VALUES (1), (2);" for n in range(60))
    script += "GRANT SELECT ON t1 TO PUBLIC; TABLE t1"
    async with serve(bank.db.url, writes="all", max_reply_bytes=1000) as server:
        reply = await bank.write(script, via=server, dry_run=True, max_affected_rows=5)
    assert reply.status.startswith("dry run, rolled back: CREATE TABLE (60 statements); INSERT 120 (60 statements)")
    assert "warning: public.t1 is open" in reply.status
    assert "give max_affected_rows=120" in reply.status
