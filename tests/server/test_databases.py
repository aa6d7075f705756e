"""Several databases in a TOML file."""

import subprocess
import sys

import pytest

from tests.support.bouncer import free_port
from tests.support.client import clean_environment, serve


async def test_each_has_its_own_settings_and_one_that_is_down_harms_no_other(shop, db, tmp_path):
    file = tmp_path / "servers.toml"
    file.write_text(
        f"""max_reply_bytes = 5000
        log_file = "log"
        [databases.shop]
        url = "{shop.url}"
        description = "Orders and customers"
        writes = "off"
        [databases.scratch]
        url = "{db.url}"
        max_reply_bytes = 1000
        [databases.gone]
        url = "postgresql://127.0.0.1:{free_port()}/x"
        """,
        encoding="utf-8-sig",
        newline="\r\n",
    )
    async with serve(None, args=["--config", str(file)], writes="all") as server:
        assert "shop: Orders and customers" in server.initialized["instructions"]
        assert (await server.read("SELECT 1", database="gone")).code == "connection_failed"
        assert (await server.read("SELECT count(*) FROM customers")).rows == [["500"]]
        assert "shop, scratch, gone" in (await server.read("SELECT 1", database="other")).text
        write = {"sql": "".join(f"CREATE TABLE t{n} (id int);" for n in range(200)), "idempotency_key": "k"}
        assert "database is required" in (await server.call("execute_write", **write)).text
        assert (await server.call("execute_write", **write, database="shop")).code == "write_not_allowed"
        assert (await server.call("execute_write", **write, database="scratch")).text.startswith("committed")
        listing = await server.call("search_schema", search="public.*", database="scratch")
        assert 'search_schema(database="scratch", search="public.*", offset=' in listing.status
        first = await server.read("SELECT generate_series(1000, 9000)", database="scratch", max_rows=5000)
        second = await server.call("get_query_result", **first.next_call, max_rows=5000)
        assert max(len(reply.text.encode()) for reply in (listing, first, second)) <= 1000
        uris = [resource["uri"] for resource in (await server.request("resources/list"))["result"]["resources"]]
        assert {"postgres://gone/schema", "postgres://shop/tables/public/orders"} <= set(uris)
    assert (tmp_path / "log").exists()


async def test_with_one_database_no_tool_takes_its_name(server):
    assert "database" not in str([t["inputSchema"] for t in (await server.request("tools/list"))["result"]["tools"]])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_conections = 3", "Did you mean max_connections?"),
        ("[databases.a]\nurl = 'postgresql://'\nwrites = 'yes'", "databases.a.writes"),
        ("[databases.a]\nuri = 'postgresql://u:s3c@h'", "Did you mean url?"),
        ("[databases.a]\nurl = 'postgresql://'\nlog_level = 'info'", "whole server"),
        ("[databases.a]\nurl = 'mysql://u:s3c@h'", "[databases.a]"),
        ("db_url = postgresql://u:s3c@h", "line 1"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, said):
    (tmp_path / "a.toml").write_text(text)
    command = [sys.executable, "-m", "sql_helper", "--config", tmp_path / "a.toml"]
    done = subprocess.run(command, env=clean_environment(), input="", capture_output=True, text=True)
    assert done.returncode == 1
    assert said in done.stderr
    assert "s3c" not in done.stderr
