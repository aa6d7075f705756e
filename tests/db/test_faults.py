import asyncio

from tests.support.client import serve
from tests.support.proxy import proxied
from tests.support.waiting import eventually


async def fill_pool(server):
    replies = await asyncio.gather(*(server.read("SELECT pg_sleep(0.2)") for _ in range(4)))
    assert not any(reply.is_error for reply in replies)


async def test_down_at_start_then_up_then_restarted(cluster):
    cluster.stop()
    async with serve(cluster.url()) as server:
        reply = await server.read("SELECT 1")
        assert reply.code == "connection_failed"
        assert f"127.0.0.1:{cluster.port}" in reply.text
        assert cluster.password not in reply.text
        cluster.start()
        await fill_pool(server)
        cluster.restart()
        assert (await server.read("SHOW application_name")).rows == [["sql-helper"]]
        assert not server.log()


async def test_a_terminated_backend(db):
    async with serve(db.url) as server:
        request = server.begin("run_read_query", sql="SELECT pg_sleep(600)")
        await eventually(db.sleepers)
        await db.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE wait_event = 'PgSleep' AND datname = current_database()"
        )
        reply = await server.finish(request)
        assert reply.code == "connection_failed"
        assert "57P01" in reply.text
        assert (await server.read("SELECT 1")).rows == [["1"]]


async def test_no_connection_left(db):
    role = f"{db.name}_none"
    await db.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'p' CONNECTION LIMIT 0")
    async with serve(db.url_for(role, "p")) as server:
        assert "too many connections" in (await server.read("SELECT 1")).text
        await db.execute(f"ALTER ROLE {role} CONNECTION LIMIT 1")
        assert (await server.read("SELECT 1")).rows == [["1"]]


async def test_a_read_is_retried_when_the_pooled_connections_are_dead(db):
    async with proxied(db.url) as proxy, serve(proxy.url) as server:
        await fill_pool(server)
        proxy.silence_open_connections()
        assert (await server.read("SELECT 1")).rows == [["1"]]


async def test_the_network_goes_silent_during_a_statement(db):
    async with proxied(db.url) as proxy, serve(proxy.url, query_timeout_seconds=1) as server:
        proxy.on_request = lambda data: setattr(proxy, "silent", b"SELECT 1\0" in data)
        reply = await server.read("SELECT 1")
        assert reply.code == "connection_failed"
        assert "did not answer" in reply.text
        proxy.on_request, proxy.silent = None, False
        assert (await server.read("SELECT 1")).rows == [["1"]]
