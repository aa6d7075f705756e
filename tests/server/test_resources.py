import asyncio
import sys

from mcp import Client, StdioServerParameters

from tests.support.client import serve
from tests.support.waiting import eventually


async def read(server, uri):
    return (await server.request("resources/read", {"uri": uri}))["result"]["contents"][0]["text"]


async def test_every_resource_is_listed_once_and_can_be_read(db):
    await db.execute('CREATE SCHEMA "a/b c"; CREATE TABLE "a/b c"."50%?#界" (odd_column int)')
    await db.execute("".join(f"CREATE TABLE t{n} ();" for n in range(250)))
    async with serve(db.url) as server:
        pages = [(await server.request("resources/list", {}))["result"]]
        while cursor := pages[-1].get("nextCursor"):
            pages.append((await server.request("resources/list", {"cursor": cursor}))["result"])
        uris = [resource["uri"] for page in pages for resource in page["resources"]]
        assert (len(pages), len(set(uris)), uris[0]) == (2, 1 + 2 * 2 + 251, "postgres://default/schema")
        odd = [await read(server, uri) for uri in uris if "a%2Fb" in uri]
        assert len(odd) == 3
        assert all("odd_column" in text for text in odd)
        for uri in "postgres://default/tables/public/t", "postgres://other/schema", "postgres://default/diagram/x":
            assert (await server.request("resources/read", {"uri": uri}))["error"]["code"] == -32002


async def test_the_overview_is_listed_while_the_database_is_down(cluster):
    cluster.stop()
    async with serve(cluster.url()) as server:
        resources = (await server.request("resources/list", {}))["result"]["resources"]
        assert [resource["uri"] for resource in resources] == ["postgres://default/schema"]
        failed = await server.request("resources/read", {"uri": "postgres://default/schema"})
        assert failed["error"]["message"].startswith("connection_failed")


async def test_completion(server):
    templates = (await server.request("resources/templates/list", {}))["result"]["resourceTemplates"]
    reference = {"type": "ref/resource", "uri": templates[1]["uriTemplate"]}
    for name, typed, values in (
        ("database", "", ["default"]),
        ("schema", "P", ["public"]),
        ("table", "ord", ["order_items", "orders"]),
    ):
        answer = await server.request(
            "completion/complete", {"ref": reference, "argument": {"name": name, "value": typed}}
        )
        assert answer["result"]["completion"]["values"] == values


async def test_the_diagram_keeps_names_as_text(db):
    await db.execute(
        'CREATE TABLE "a""}%" (pk int PRIMARY KEY); CREATE TABLE b ("direction LR" int REFERENCES "a""}%")'
    )
    async with serve(db.url) as server:
        assert (await read(server, "postgres://default/diagram/public")).split("\n") == [
            "erDiagram",
            '  "a#34;#125;#37;" {',
            '    int x_pk PK "pk"',
            "  }",
            '  "b" {',
            '    int direction_LR FK "direction#32;LR"',
            "  }",
            '  "a#34;#125;#37;" |o--o{ "b" : "direction#32;LR"',
        ]


async def test_a_legacy_client_hears_of_a_change_and_not_of_new_rows(db):
    await db.execute("CREATE TABLE t (n int)")
    async with serve(db.url) as server:
        assert server.initialized["capabilities"]["resources"]["listChanged"]
        for change in "SELECT", "INSERT INTO t VALUES (1)", "CREATE TABLE u ()":
            assert not server.notifications
            await db.execute(change)
            await server.call("search_schema")
        await eventually(lambda: server.notifications)
        assert [note["method"] for note in server.notifications] == ["notifications/resources/list_changed"]


async def test_a_modern_client_hears_of_a_change(db):
    command = StdioServerParameters(command=sys.executable, args=["-m", "sql_helper"], env={"DB_URL": db.url})
    async with Client(command, mode="2026-07-28") as client, client.listen(resources_list_changed=True) as events:
        await client.call_tool("search_schema", {})
        await db.execute("CREATE TABLE t ()")
        await client.call_tool("search_schema", {})
        assert type(await asyncio.wait_for(anext(events), 10)).__name__ == "ResourcesListChanged"
