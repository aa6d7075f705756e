import asyncio
import shlex
import sys
from dataclasses import replace

import pytest

from tests.support.bouncer import bounced, free_port
from tests.support.certificates import Authority
from tests.support.client import serve
from tests.support.standby import follow
from tests.support.waiting import eventually


async def outcome(url, sql="SELECT current_user", **options):
    """The one cell, or the error."""
    async with serve(url, **options) as server:
        reply = await server.read(sql)
        assert not server.log()
    return reply.text if reply.is_error else reply.rows[0][0]


async def test_several_hosts_are_tried_in_turn(db):
    mute = await asyncio.start_server(lambda *_: None, "127.0.0.1", 0)
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{mute.sockets[0].getsockname()[1]},"
    url = db.url.replace("@", f"@{hosts}") + "?connect_timeout=1"
    assert await outcome(url) == "postgres"
    failure = await outcome(url + "&target_session_attrs=standby")
    mute.close()
    for cause in "refused", "did not answer", "target_session_attrs":
        assert cause in failure


async def test_session_options_reach_the_server(db):
    await db.execute('CREATE SCHEMA "App"')
    sql = "SELECT concat_ws(' ', current_schema, current_setting('work_mem'), current_setting('TimeZone'))"
    env = {"PGOPTIONS": "-c work_mem=7MB", "PGTZ": "Asia/Tokyo"}
    assert await outcome(db.url + "?schema=App", sql, env=env) == "App 7MB Asia/Tokyo"


async def test_a_password_command_runs_for_each_new_connection(db, tmp_path):
    role, token = f"{db.name}_cloud", tmp_path / "a token"
    await db.execute(f"CREATE ROLE {role} LOGIN")
    command = shlex.join([sys.executable, "-c", "import sys; print(open(sys.argv[1]).read())", str(token)])
    async with serve(db.url_for(role, ""), password_command=command) as server:
        assert "ended with status 1" in (await server.read("SELECT 1")).text
        for password in "first $s3c", "second; s3c":
            token.write_text(password)
            await db.execute(
                f"ALTER ROLE {role} PASSWORD '{password}';"
                f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = '{role}'"
            )
            assert (await server.read("SELECT current_user")).rows == [[role]]


async def test_a_wrong_or_missing_password(db):
    wrong = await outcome(db.url_for("postgres", "s3cret"))
    assert "password authentication failed" in wrong
    assert "s3c" not in wrong
    assert "count as part of it" in await outcome(db.url_for("postgres", "s3cret  # mine"))
    assert "No password was given" in await outcome(db.url_for("postgres", ""))


@pytest.mark.parametrize("encoding", ["LATIN1", "EUC_CN", "SQL_ASCII"])
async def test_a_database_that_is_not_utf8(db, encoding):
    name, text = f"{db.name}_{encoding.lower()}", "张三" if encoding == "EUC_CN" else "Zoë"
    await db.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    async with serve(db.url.replace(db.name, name), writes="all") as server:
        script = f'CREATE TABLE "{text}" (v text); INSERT INTO "{text}" VALUES ($1) RETURNING v'
        for _ in range(2):
            assert (await server.call("execute_write", sql=script, params=[text], idempotency_key="k")).rows == [[text]]
        assert (await server.read(f'TABLE "{text}"')).rows == [[text]]
        assert text in (await server.call("describe_tables", tables=[text])).text
        for tool, arguments in ("review_sql", {"sql": f'ALTER TABLE "{text}" DROP v'}), ("diagnose_database", {}):
            assert not (await server.call(tool, **arguments)).is_error
        assert (await server.read("SELECT '😀'")).code == (None if encoding == "SQL_ASCII" else "invalid_value")


async def test_client_encoding_is_refused_where_it_would_change_the_text(db):
    name = f"{db.name}_bytes"
    await db.execute(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    url = db.url + "?client_encoding=LATIN1"
    assert await outcome(url, "SELECT chr(233)") == "é"
    assert "client_encoding=LATIN1" in await outcome(url.replace(db.name, name))


async def test_a_password_file_that_is_not_utf8_is_named(db, tmp_path):
    (tmp_path / "pgpass").write_text(f"*:*:*:*:{db.postgres.password}", encoding="utf-16")
    (tmp_path / "pgpass").chmod(0o600)
    assert "pgpass is not in UTF-8" in await outcome(
        db.url_for("postgres", ""), env={"PGPASSFILE": tmp_path / "pgpass"}
    )


@pytest.mark.external
async def test_read_only_in_the_url_holds_behind_a_pooler(db):
    await db.execute("CREATE TABLE t (x int)")
    async with bounced(db.url, pool_size=1) as url:
        async with serve(url + "?readOnly=true", writes="all") as server:
            assert (await server.read("SHOW default_transaction_read_only")).rows == [["on"]]
            for sql in "INSERT INTO t VALUES (1)", "CREATE INDEX CONCURRENTLY ON t (x)", "VACUUM t":
                assert "read-only" in (await server.call("execute_write", sql=sql, idempotency_key="k")).text
        assert await outcome(url, "SHOW default_transaction_read_only") == "off"


async def test_a_stray_byte_in_sql_ascii_breaks_no_tool(db):
    name = f"{db.name}_stray"
    await db.execute(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    stray = replace(db, name=name)
    await stray.execute(r"""
        CREATE TABLE t (kind text); DO $do$DECLARE cafe text := E'caf\xe9'; BEGIN
            INSERT INTO t SELECT cafe FROM generate_series(1, 9);
            EXECUTE format('COMMENT ON TABLE t IS %L; COMMENT ON COLUMN t.kind IS %1$L', cafe);
            EXECUTE format('CREATE FUNCTION f() RETURNS int LANGUAGE sql AS %L', 'SELECT 1 -- ' || cafe);
        END$do$; ANALYZE t""")
    async with serve(stray.url, writes="rows") as server:
        assert "caf\ufffd" in (await server.call("describe_tables", tables=["t"])).text
        assert (await server.read("SELECT f()")).rows == [["1"]]
        for tool, arguments in [
            ("search_schema", {}),
            ("review_sql", {"sql": "SELECT f() FROM t WHERE kind = 'a'"}),
            ("diagnose_database", {}),
            ("execute_write", {"sql": "INSERT INTO t VALUES (f())", "idempotency_key": "k"}),
        ]:
            assert not (await server.call(tool, **arguments)).is_error
        # The data itself is never altered to fit.
        assert (await server.read("TABLE t")).code == "invalid_value"


async def test_a_hot_standby(hosting, cluster):
    cluster.run_script("CREATE FUNCTION f() RETURNS bool RETURN true; CREATE VIEW v AS SELECT f()")
    with hosting.cluster() as standby:
        follow(standby, cluster)
        standby.password = cluster.password
        both = cluster.url().replace(f":{cluster.port}", f":{cluster.port},127.0.0.1:{standby.port}")
        async with serve(both + "?target_session_attrs=prefer-standby", writes="rows") as server:
            assert (await server.read("SELECT pg_is_in_recovery(), * FROM v")).rows == [["t", "t"]]
            assert "v (view)" in (await server.call("search_schema")).text
            cluster.run_script(
                "CREATE OR REPLACE FUNCTION f() RETURNS bool RETURN pg_try_advisory_lock(1); CREATE TABLE t ()"
            )
            await eventually(lambda: standby.run_script("SELECT to_regclass('t')"))
            assert (await server.read("TABLE v")).code == "not_read_only"
            assert "\nt" in (await server.call("search_schema")).text
            refused = await server.call("execute_write", sql="INSERT INTO t DEFAULT VALUES", idempotency_key="k")
            assert "standby" in refused.text


@pytest.mark.external
async def test_tls_with_a_private_ca_and_a_client_certificate(cluster, tmp_path):
    ca = Authority(tmp_path)
    Authority(tmp_path, "stranger")
    ca.issue("holder", name="holder")
    assert "offers no TLS" in await outcome(cluster.url() + "?sslmode=require")
    cluster.run_script("CREATE ROLE holder LOGIN")
    ca.secure(cluster, "server", "DNS:localhost")
    (cluster.data_dir / "pg_hba.conf").write_text("hostssl all holder all cert\nhostssl all all all scram-sha-256\n")
    cluster.restart()
    by_name, trusting = (
        cluster.url().replace("127.0.0.1", "localhost"),
        f"?sslmode=verify-full&sslrootcert={tmp_path}/ca.crt",
    )
    is_encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    assert await outcome(by_name + trusting, is_encrypted) == "t"
    assert (
        await outcome(by_name + "?sslrootcert=system", is_encrypted, env={"SSL_CERT_FILE": tmp_path / "ca.crt"}) == "t"
    )
    holder = f"postgresql://holder@localhost:{cluster.port}/postgres{trusting}"
    assert await outcome(f"{holder}&sslcert={tmp_path}/holder.crt&sslkey={tmp_path}/holder.key") == "holder"
    for url, cause in [
        (holder, "client certificate"),
        (cluster.url() + trusting, "mismatch"),
        (by_name + trusting.replace("ca.crt", "stranger.crt"), "verification failed"),
        (by_name + trusting.replace("ca.crt", "missing.crt"), "missing.crt does not exist"),
        (by_name + "?sslrootcert=system", "verification failed"),
        (by_name + "?sslmode=verify-ca", "sslrootcert"),
        (by_name + "?sslmode=disable", "pg_hba.conf"),
    ]:
        assert cause in await outcome(url, env={"HOME": tmp_path})
    async with serve(by_name + trusting) as server:
        assert "cut" in (await server.read("SELECT repeat('x', 30000000)")).status
        for _ in range(3):
            assert "more than" in (await server.read("SELECT generate_series(1, 1000000000)")).status


if sys.platform != "win32":

    async def test_a_socket(hosting):
        with hosting.cluster() as cluster:
            folder = cluster.data_dir
            cluster.run_script(f"ALTER SYSTEM SET unix_socket_directories = '{folder}'")
            cluster.restart()
            url = f"host={folder} port={cluster.port} user=postgres password={cluster.password}"
            assert await outcome(url, "SELECT inet_server_addr()") is None
