from tests.support.client import serve
from tests.support.waiting import eventually


async def test_the_sample_shop_gets_a_short_all_clear(server):
    health = await server.call("diagnose_database", topic="health")
    verdict, checked = health.text.split("\n")
    assert verdict == "no problems found"
    assert checked.startswith("checked: connections, long and idle transactions, wraparound, vacuum lag, bloat")

    everything = await server.call("diagnose_database")
    assert everything.text.startswith(
        "no problems found in 16 of 18 checks\nnot checked: statement history, slowdowns: "
    )
    assert "CREATE EXTENSION pg_stat_statements;" in everything.text
    assert len(everything.text) < 650


async def test_it_works_while_the_pool_is_full_and_every_table_is_locked(db, client):
    await db.execute("""
        CREATE TABLE parent (id serial PRIMARY KEY);
        CREATE TABLE child (id serial, parent_id int REFERENCES parent, pad char(1000) DEFAULT '');
        CREATE INDEX ON child (lower(pad)) WHERE id > 0; CREATE INDEX ON child (lower(pad)) WHERE id > 0;
        INSERT INTO child (parent_id) SELECT NULL FROM generate_series(1, 11000); ANALYZE""")
    holder = await client("BEGIN; LOCK parent, child")
    async with serve(db.url, max_connections=3, lock_timeout_seconds=60) as server:
        reads = [server.begin("run_read_query", sql="TABLE parent") for _ in range(3)]
        waiting = "SELECT count(*) = 2 FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock'"
        await eventually(lambda: db.value(waiting, db.name))
        reply = await server.call("diagnose_database")
        assert not any(map(server.answered, reads))
        await holder.execute("ROLLBACK")
    titles = [line for line in reply.text.partition("\n\n")[2].split("\n") if not line.startswith(" ")]
    assert f"pid {holder.get_server_pid()} blocks 2 sessions" in titles[0]
    assert [title.split(",")[0].split(" with")[0] for title in titles[1:]] == [
        "note: 1 duplicate index",
        "note: 1 foreign key",
    ]
    assert reply.text.count("not checked") == 1 and "not checked: statement history" in reply.text


async def test_what_a_role_may_not_see_is_not_checked_until_it_gets_the_grant(db, client, reader, diagnose):
    await db.execute("""
        CREATE TABLE big (id serial, pad char(1000) DEFAULT '');
        INSERT INTO big (id) SELECT generate_series(1, 11000); ANALYZE big""")
    await client("BEGIN")
    _, url = reader
    before = await diagnose(url, idle_transaction_seconds=0)
    assert before.startswith("no problems found in 11 of 14 checks")
    for check in "long and idle transactions", "sequences", "bloat":
        await db.execute(before.gap(check).partition("; fix: ")[2])
    after = await diagnose(url, idle_transaction_seconds=0)
    assert after.finding("1 session idle in transaction") and "not checked" not in after


async def test_a_check_that_fails_does_not_cost_the_others(db, reader, diagnose):
    await db.execute("""
        REVOKE SELECT ON pg_stat_replication FROM PUBLIC;
        CREATE SEQUENCE tiny MAXVALUE 10; SELECT setval('tiny', 10); GRANT SELECT ON tiny TO PUBLIC""")
    found = await diagnose(reader[1])
    assert "permission denied for view pg_stat_replication" in found.gap("replication lag")
    assert found.finding("1 sequence near the limit")


async def test_counters_that_are_off_do_not_read_as_healthy(db, client, diagnose):
    await db.execute(f"ALTER DATABASE {db.name} SET track_counts = off")
    await client("SET track_activities = off; BEGIN")
    found = await diagnose(db.url)
    assert "vacuum lag, unused indexes, cache hits: track_counts is off" in found.gap("cache hits")
    assert "track_activities is off" in found.gap("long and idle transactions")
