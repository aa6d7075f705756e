"""The findings that one database can bring about. Each fix is run, and must end its finding."""

import asyncpg
import pytest

from tests.support.waiting import eventually


@pytest.fixture
def cured(db, diagnose):
    async def apply(found, words, **thresholds):
        for statement in found.fix(words):
            await db.execute(statement)

        async def is_gone():
            return not (await diagnose(db.url, **thresholds)).finding(words)

        return await eventually(is_gone)

    return apply


async def test_idle_and_long_transactions(db, client, diagnose, cured):
    idle = await client("BEGIN; SELECT 1")
    busy = await client("BEGIN; SELECT pg_sleep(60)", waits="Timeout")
    assert (await diagnose(db.url)).startswith("no problems found\n")
    at_once = {"idle_transaction_seconds": 0, "long_transaction_seconds": 0}
    found = await diagnose(db.url, **at_once)
    assert f"pid {idle.get_server_pid()} " in found.finding("1 session idle in transaction")
    assert f"pid {busy.get_server_pid()} " in found.finding("1 long transaction")
    assert await cured(found, "idle in transaction", **at_once) and await cured(found, "long transaction", **at_once)


async def test_the_connection_limits_of_a_database_and_a_role(db, reader, diagnose):
    name, url = reader
    await db.execute(f"ALTER DATABASE {db.name} CONNECTION LIMIT 6; ALTER ROLE {name} CONNECTION LIMIT 5")
    others = [await asyncpg.connect(url) for _ in range(4)]
    found = await diagnose(url)
    for connection in others:
        await connection.close()
    assert f"4 of role {name}, idle" in found.finding(f"critical: role {name} has 5 of 5 connections")
    assert found.finding(f"warning: database {db.name} has 5 of 6 connections")


async def test_dead_rows_and_stale_statistics(db, diagnose, cured):
    await db.execute("""
        CREATE TABLE "Churn" WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 30000) AS id;
        CREATE TABLE tiny WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 500) AS id;
        CREATE TABLE loaded WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 100000) AS id""")
    await db.execute('DELETE FROM "Churn" WHERE id > 10000; DELETE FROM tiny')
    found = await diagnose(db.url, until="vacuum is behind on 1 table")
    assert 'public."Churn": 20,000 dead rows to 10,000 live' in found
    assert "public.loaded: 100,000 rows changed" in found.finding("statistics are stale on 1 table")
    assert await cured(found, "vacuum is behind") and await cured(found, "statistics are stale")


async def test_bloat(db, diagnose, cured):
    await db.execute("""
        CREATE TABLE holes AS SELECT n, repeat(md5(n::text), 15) AS pad FROM generate_series(1, 30000) n;
        CREATE INDEX wide ON holes (pad);
        CREATE TABLE roomy WITH (fillfactor = 20) AS SELECT * FROM holes LIMIT 8000; ANALYZE""")
    assert (await diagnose(db.url)).startswith("no problems found\n")
    await db.execute("DELETE FROM holes WHERE n % 20 <> 0")
    await db.execute("VACUUM ANALYZE holes")
    found = await diagnose(db.url, until="bloat")
    assert "table public.holes: 16 MB" in found and "index public.wide: " in found and "roomy" not in found
    assert await cured(found, "bloat")


async def test_an_invalid_index_but_not_one_that_is_being_built(db, client, reader, diagnose, cured):
    await db.execute("CREATE TABLE t AS SELECT 1 AS id FROM generate_series(1, 2); CREATE TABLE busy (id int)")
    with pytest.raises(asyncpg.UniqueViolationError):
        await db.execute("CREATE UNIQUE INDEX CONCURRENTLY failed ON t (id)")
    writer = await client("BEGIN; INSERT INTO busy VALUES (1)")
    await client("CREATE INDEX CONCURRENTLY building ON busy (id)", waits="Lock")
    found = await diagnose(reader[1])
    assert "public.failed on t" in found.finding("1 invalid index")
    await writer.execute("ROLLBACK; TRUNCATE t")
    await eventually(lambda: db.value("SELECT indisvalid FROM pg_index WHERE indexrelid = 'building'::regclass"))
    assert await cured(found, "invalid index")


async def test_duplicate_indexes_but_not_those_that_only_look_alike(db, diagnose, cured):
    await db.execute("""
        CREATE TABLE t (id int, a int, b text);
        CREATE INDEX ON t (a); CREATE INDEX ON t (a) WHERE a > 0; CREATE INDEX ON t (a) WHERE a > 1;
        CREATE INDEX ON t USING hash (a); CREATE INDEX ON t (a, b); CREATE INDEX ON t (a, b DESC);
        CREATE INDEX ON t (a) INCLUDE (b); CREATE INDEX ON t (b); CREATE INDEX ON t (b text_pattern_ops);
        CREATE INDEX ON t (b COLLATE "C"); CREATE INDEX ON t (lower(b)); CREATE INDEX ON t (upper(b));
        CREATE TABLE later (id int UNIQUE DEFERRABLE); CREATE UNIQUE INDEX ON later (id);
        CREATE TABLE parts (id int) PARTITION BY HASH (id); CREATE INDEX ON parts (id);
        CREATE TABLE part PARTITION OF parts FOR VALUES WITH (MODULUS 1, REMAINDER 0)""")
    assert (await diagnose(db.url)).startswith("no problems found\n")
    await db.execute("""
        CREATE INDEX "Before\nkey" ON t (id); ALTER TABLE t ADD PRIMARY KEY (id);
        CREATE INDEX again ON t (  lower( b )); CREATE INDEX parts_again ON parts (id)""")
    found = await diagnose(db.url)
    assert r'public.U&"Before\+00000Akey" on t (8 kB) is the same as t_pkey' in found.finding("3 duplicate indexes")
    assert await cured(found, "duplicate")


async def test_an_unused_index_once_the_counters_are_old_enough(db, diagnose, cured):
    await db.execute("""
        CREATE TABLE parent (id int PRIMARY KEY);
        CREATE TABLE t (id int UNIQUE, used int, idle int, parent_id int REFERENCES parent);
        INSERT INTO t SELECT n, n, n FROM generate_series(1, 5000) n;
        CREATE INDEX ON t (used); CREATE INDEX ON t (idle); CREATE INDEX ON t (parent_id); ANALYZE""")
    eager = {"unused_index_bytes": 1, "unused_index_seconds": 0}
    assert (await diagnose(db.url, **eager)).startswith("no problems found\n")
    await db.execute("DO $$ BEGIN FOR n IN 1..1000 LOOP PERFORM FROM t WHERE used = n; END LOOP; END $$")
    found = await diagnose(db.url, until="1 unused index", **eager)
    assert found.fix("unused") == ["DROP INDEX CONCURRENTLY public.t_idle_idx;"]
    assert (await diagnose(db.url, unused_index_seconds=0)).startswith("no problems found\n")
    assert "7 days are needed" in (await diagnose(db.url, unused_index_bytes=1)).gap("unused indexes")
    assert await cured(found, "unused", **eager)


async def test_foreign_keys_with_no_index(db, diagnose, cured):
    await db.execute("""
        CREATE TABLE p (id int PRIMARY KEY, x int, UNIQUE (id, x));
        CREATE TABLE tiny (p int REFERENCES p);
        CREATE TABLE t (
          id int PRIMARY KEY, leading_ int REFERENCES p, sparse int REFERENCES p, a int, b int,
          "Second" int REFERENCES p, partial int REFERENCES p, FOREIGN KEY (a, b) REFERENCES p (id, x),
          FOREIGN KEY (id, b) REFERENCES p (id, x));
        CREATE INDEX ON t (leading_, "Second"); CREATE INDEX ON t (sparse) WHERE sparse IS NOT NULL;
        CREATE INDEX ON t (b, a); CREATE INDEX ON t (partial) WHERE a IS NOT NULL;
        INSERT INTO t (id) SELECT generate_series(1, 10000); ANALYZE""")
    found = await diagnose(db.url)
    assert found.fix("note: 2 foreign keys with no index") == [
        'CREATE INDEX CONCURRENTLY ON public.t ("Second");',
        "CREATE INDEX CONCURRENTLY ON public.t (partial);",
    ]
    await db.execute("INSERT INTO p VALUES (1); DELETE FROM p")
    assert "which has had 1 delete" in await diagnose(db.url, until="warning: 2 foreign keys")
    assert await cured(found, "foreign key")


async def test_sequences_near_the_limit_of_their_column_or_their_own(db, diagnose, cured):
    await db.execute("""
        CREATE SEQUENCE wide; CREATE SEQUENCE down AS smallint INCREMENT -1; CREATE SEQUENCE ring MAXVALUE 9 CYCLE;
        CREATE SEQUENCE ticket START 900000 MAXVALUE 999999;
        CREATE TABLE t (a serial, "B" smallint GENERATED ALWAYS AS IDENTITY, c int DEFAULT nextval('wide'), d bigserial);
        INSERT INTO t DEFAULT VALUES;
        SELECT nextval('down'), setval('ring', 9), nextval('ticket'), setval('t_d_seq', 2147483000)""")
    assert (await diagnose(db.url)).startswith("no problems found\n")
    await db.execute("""SELECT setval('t_a_seq', 2147483000), setval('"t_B_seq"', 30000), setval('wide', 1700000000),
        setval('down', -30000), setval('ticket', 990000)""")
    found = await diagnose(db.url)
    evidence = found.finding("critical: 5 sequences near the limit")
    assert "public.wide is at 1,700,000,000 of 2,147,483,647 (79%), and fills integer column public.t.c" in evidence
    assert await cured(found, "near the limit")


async def test_a_locked_sequence_is_passed_over_and_all_the_others_are_read(db, client, diagnose):
    await db.execute("".join(f"CREATE SEQUENCE s{n} MAXVALUE 9; SELECT setval('s{n}', 9);" for n in range(602)))
    await client("BEGIN; ALTER SEQUENCE s0 RESTART")
    found = await diagnose(db.url)
    assert "locked public.s0" in found.gap("sequences")
    assert "and 596 more" in found.finding("601 sequences near the limit")
