import asyncpg


async def test_bloat_behind_an_old_snapshot_names_its_holder(db, client, diagnose):
    await db.execute("CREATE TABLE big AS SELECT g, repeat('x', 500) AS pad FROM generate_series(1, 30000) g")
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
