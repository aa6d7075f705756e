import asyncpg

from tests.support.standby import follow
from tests.support.waiting import eventually

_BIG = "CREATE TABLE big AS SELECT g, repeat('x', 500) AS pad FROM generate_series(1, 30000) g"


async def test_bloat_behind_an_old_snapshot_names_its_holder(db, client, diagnose):
    await db.execute(_BIG)
    holder = await client("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    await db.execute("DELETE FROM big WHERE g % 20 > 0")
    await db.execute("VACUUM ANALYZE big")
    found = await diagnose(db.url, until="VACUUM FULL frees no row")
    assert found.fix("bloat")[0] == f"SELECT pg_terminate_backend({holder.get_server_pid()});"

    await holder.execute("ROLLBACK")
    await client("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    await db.execute("CREATE TABLE later ()")
    found = await diagnose(db.url)
    assert found.finding("bloat") and "snapshot" not in found


async def _bloat(db):
    await db.execute("DELETE FROM big WHERE g % 20 > 0")
    await db.execute("VACUUM ANALYZE big")


async def _assert_that_it_frees_the_room(db, fix):
    for statement in fix:
        if not statement.startswith("--"):
            await db.execute(statement)
    assert await db.value("SELECT pg_relation_size('big')") < 2 << 20


async def test_a_prepared_transaction_is_named_as_the_holder(hosting, database_of, diagnose):
    with hosting.cluster(max_prepared_transactions="1") as cluster:
        own = await database_of(cluster)
        await own.execute(_BIG)
        await own.execute("BEGIN; CREATE TABLE other (); PREPARE TRANSACTION 'it''s me'")
        await _bloat(own)
        found = await diagnose(own.url, until="VACUUM FULL frees no row")
        assert "by prepared transaction 'it''s me'" in found.finding("bloat")
        await _assert_that_it_frees_the_room(own, found.fix("bloat"))


async def test_a_replication_slot_is_named_as_the_holder(hosting, database_of, diagnose):
    with hosting.cluster() as first, hosting.cluster(hot_standby_feedback="on", primary_slot_name="kept") as second:
        primary = await database_of(first)
        await primary.execute("SELECT pg_create_physical_replication_slot('kept', true)")
        await primary.execute(_BIG)
        follow(second, first)
        standby = await database_of(second)
        async with standby.connect() as report:
            await report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            await eventually(lambda: primary.value("SELECT xmin IS NOT NULL FROM pg_replication_slots"))
            await _bloat(primary)
            found = await diagnose(primary.url, until="VACUUM FULL frees no row", old_snapshot_age=1)
            assert "by replication slot kept\n" in found.finding("bloat")
            assert "pg_drop_replication_slot" not in found
            second.stop()

        await eventually(lambda: primary.value("SELECT NOT active FROM pg_replication_slots"))
        found = await diagnose(primary.url, until="VACUUM FULL frees no row")
        assert "by replication slot kept, which has no consumer" in found.finding("bloat")
        await _assert_that_it_frees_the_room(primary, found.fix("bloat"))


async def test_a_view_past_row_security_is_reported_until_its_fix_is_run(db, reader, diagnose):
    name, url = reader
    await db.execute(f"""
        CREATE TABLE notes AS SELECT 1 AS id; ALTER TABLE notes ENABLE ROW LEVEL SECURITY; GRANT SELECT ON notes TO {name};
        CREATE VIEW inner_view AS TABLE notes; CREATE VIEW "Outer" AS TABLE inner_view; GRANT SELECT (id) ON "Outer" TO {name};
        CREATE VIEW bound AS TABLE notes; ALTER VIEW bound OWNER TO {name}; GRANT SELECT ON bound TO PUBLIC""")

    async def rows_seen():
        connection = await asyncpg.connect(url)
        try:
            return len(await connection.fetch('SELECT id FROM "Outer"'))
        except asyncpg.InsufficientPrivilegeError:
            return 0
        finally:
            await connection.close()

    found = await diagnose(db.url)
    assert f'public."Outer" shows notes to {name}' in found.finding("1 view read with the owner's rights")
    assert await rows_seen() == 1
    await db.execute("\n".join(found.fix("1 view")))
    assert await rows_seen() == 0
    assert not (await diagnose(db.url)).finding("row security")
