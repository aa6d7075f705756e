"""What each person sees and owns, on the real server with several databases."""

import asyncio
import json
import re
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from mcp import types

from sql_helper.features.writes import approvals
from tests.support.http import INITIALIZE, TRANSPORTS, Running, Session, frame, next_data, running, sdk_client, web
from tests.support.issuer import AUDIENCE, Issuer, issuing
from tests.support.postgres import Database
from tests.support.waiting import eventually

TABLE_TEMPLATE = {"type": "ref/resource", "uri": "postgres://{database}/tables/{schema}/{table}"}
CHANGED = "notifications/resources/list_changed"


@dataclass
class Team:
    server: Running
    issuer: Issuer
    payroll: Database
    folder: Path

    @asynccontextmanager
    async def session(self, sub, *groups, transport="modern", **claims):
        headers = self.issuer.bearer(sub, groups=groups, **claims)
        async with web(self.server.url, headers) as http, Session(http, transport) as session:
            yield session


@pytest.fixture(scope="module")
async def team(postgres, shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    (folder / "notes").mkdir()
    (folder / "notes" / "bonuses.md").write_text("# Bonuses\nThey are in salaries.")
    async with issuing() as issuer, postgres.database() as payroll:
        await payroll.execute("CREATE TABLE salaries (amount int); CREATE TABLE visit (id serial PRIMARY KEY)")
        (folder / "team.toml").write_text(
            f"""oauth_issuer = "{issuer.url}"
            oauth_audience = "{AUDIENCE}"
            export_dir = "exports"
            [databases.payroll]
            url = "{payroll.url}"
            description = "Salaries and bonuses"
            oauth_allow = ["finance"]
            notes_dir = "notes"
            writes = "all"
            confirm = "always"
            [databases.visits]
            url = "{payroll.url}"
            oauth_allow = ["reception"]
            writes = "rows"
            [databases.shop]
            url = "{shop.url}"
            description = "Orders"
            oauth_allow = ["staff", "finance"]
            [databases.replica]
            url = "{shop.url}"
            """
        )
        # The variable admits people to the one database that has no list of its own.
        values = {"http_token": "", "log_level": "debug", "oauth_allow": "ops"}
        home = "env", f"HOME={folder}"
        async with running(folder, "--config", folder / "team.toml", launcher=home, **values) as server:
            yield Team(server, issuer, payroll, folder)


async def everything_shown_to(session):
    """Where a request names payroll, so may its answer. So those are asked for apart."""
    greeting = ("server/discover", {}) if session.transport == "modern" else ("initialize", INITIALIZE)
    requests = [
        greeting,
        *((f"{kind}/list", {}) for kind in ("tools", "resources", "resources/templates", "prompts")),
        ("resources/read", {"uri": "postgres://nowhere/schema"}),
        ("prompts/get", {"name": "sql_review", "arguments": {"sql": "SELECT * FROM orders"}}),
        *(
            ("completion/complete", {"ref": TABLE_TEMPLATE, "argument": {"name": name, "value": ""}})
            for name in ("database", "table")
        ),
        *(
            ("tools/call", {"name": tool, "arguments": arguments})
            for tool, arguments in [
                ("search_schema", {}),
                ("run_read_query", {"sql": "SELECT 1", "database": "payrol"}),
                ("run_read_query", {"sql": "SELECT 1", "databse": "x"}),
            ]
        ),
    ]
    return [json.dumps(await session.request(method, **params)).lower() for method, params in requests]


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("groups", [["staff"], ["staff", "ops"]])
async def test_nothing_names_a_database_that_is_closed_to_the_person(team, transport, groups):
    async with team.session("fay", "finance", transport=transport) as session:
        naming = [shown for shown in await everything_shown_to(session) if re.search("payroll|salaries", shown)]
        assert len(naming) >= 8
    async with team.session("sam", *groups, transport=transport) as session:
        greeting, *others = await everything_shown_to(session)
    assert "orders" in greeting and ("replica" in greeting) == ("ops" in groups)
    assert not re.search("payroll|salaries|bonuses|execute_write|save_note", "".join([greeting, *others]))


@pytest.mark.parametrize("groups", [["staff"], ["staff", "ops"]])
async def test_a_closed_database_is_answered_as_one_that_does_not_exist(team, shop, groups):
    async def answers_about(name):
        chosen = {"arguments": {"database": name}}
        answers = [
            await session.request("resources/read", uri=f"postgres://{name}/schema"),
            await session.request("resources/read", uri=f"postgres://{name}/notes/bonuses.md"),
            await session.request(
                "completion/complete", ref=TABLE_TEMPLATE, argument={"name": "table", "value": ""}, context=chosen
            ),
            (await session.call("run_read_query", sql="SELECT 1", database=name)).text,
            (await session.call("run_read_query", sql=f"TABLE {name}.salaries")).text,
        ]
        return json.dumps(answers).replace(name, "NAME")

    async with team.session("sam", *groups) as session:
        assert await answers_about("payroll") == await answers_about("nowhere")
        for named in {}, {"database": "shop"}:
            reply = await session.call("run_read_query", sql="SELECT current_database()", **named)
            assert reply.rows == [[shop.name]]


async def test_a_variable_does_not_open_a_database_that_has_its_own_list(team):
    async with team.session("oz", "ops") as session:
        answer = await session.request(
            "completion/complete", ref=TABLE_TEMPLATE, argument={"name": "database", "value": ""}
        )
    assert answer["result"]["completion"]["values"] == ["replica"]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_change_of_schema_is_told_only_to_its_people(team, transport):
    async def news(session):
        lines = session.lines
        if transport == "modern":
            listening = await session.send("subscriptions/listen", {"notifications": {"resourcesListChanged": True}})
            lines = listening.aiter_lines()
            await next_data(lines)
        elif transport == "legacy":
            lines = (await session.open("GET", "/mcp")).aiter_lines()
        return asyncio.create_task(next_data(lines))

    async with AsyncExitStack() as stack:
        caller = await stack.enter_async_context(team.session("fay", "finance"))
        await caller.call("search_schema")
        fay = await stack.enter_async_context(team.session("fay", "finance", transport=transport))
        sam = await stack.enter_async_context(team.session("sam", "staff", transport=transport))
        fays, sams = await news(fay), await news(sam)
        await team.payroll.execute(f"CREATE TABLE new_{transport} ()")
        await caller.call("search_schema")
        assert CHANGED in await fays
        told, _ = await asyncio.wait([sams], timeout=0.3)
        sams.cancel()
        assert not told


@pytest.mark.parametrize("transport", ["legacy", "sse"])
async def test_a_session_is_one_persons_and_has_the_rights_of_their_latest_token(team, transport):
    async with team.session("fay", "finance", transport=transport) as session:
        as_fred = session.headers | team.issuer.bearer("fred", groups=["finance"])
        assert (await session.http.post(session.path, json=frame("ping", {}), headers=as_fred)).status_code == 404
        if transport == "legacy":
            for method in "GET", "DELETE":
                assert (await session.http.request(method, "/mcp", headers=as_fred)).status_code == 404
        task = (await session.call("start_long_query", sql="TABLE salaries")).next_call
        session.headers |= team.issuer.bearer("fay", groups=["staff"])
        assert (await session.call("run_read_query", sql="TABLE salaries")).code == "unknown_table"
        assert (await session.call("get_query_result", **task)).code == "unknown_task"
        session.headers |= team.issuer.bearer("fay", exp=1)
        assert await session.status() == 401


async def test_a_task_is_one_persons(team):
    async with team.session("sam", "staff", email="a@example.com") as sam:
        task = (await sam.call("start_long_query", sql="SELECT 7 FROM pg_sleep(0.5)")).next_call
    async with team.session("sue", "staff", email="a@example.com") as sue:
        unknown = await sue.call("get_query_result", task_id="none")
        assert await sue.call("get_query_result", **task) == await sue.call("cancel_query", **task) == unknown
    async with team.session("sam", "staff", email="renamed@example.com", transport="sse") as sam:
        assert (await sam.call("get_query_result", **task)).rows == [["7"]]


async def test_a_yes_in_the_host_is_one_persons(team):
    write = {"sql": "INSERT INTO salaries VALUES (1)", "idempotency_key": "host", "database": "payroll"}
    call = {"name": "execute_write", "arguments": write}
    call["_meta"] = {types.CLIENT_CAPABILITIES_META_KEY: {"elicitation": {"form": {}}}}
    async with team.session("fay", "finance") as fay, team.session("fred", "finance") as fred:
        asked = (await fay.request("tools/call", **call))["result"]
        call["requestState"] = asked["requestState"]
        call["inputResponses"] = {"confirm": {"action": "accept", "content": {"approve": True}}}
        assert "error" in await fred.request("tools/call", **call)
        assert await team.payroll.value("SELECT count(*) FROM salaries WHERE amount = 1") == 0
        assert (await fay.request("tools/call", **call))["result"]["content"][0]["text"].startswith("committed")


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_the_sdks_client_is_asked_and_writes(team, transport):
    async def agree(context, question):
        return types.ElicitResult(action="accept", content={"approve": True})

    write = {"sql": "INSERT INTO salaries VALUES (3)", "idempotency_key": transport, "database": "payroll"}
    headers = team.issuer.bearer("fay", groups=["finance"])
    async with sdk_client(team.server.url, transport, headers, elicitation_callback=agree) as client:
        assert (await client.call_tool("execute_write", write)).content[0].text.startswith("committed")


async def test_a_yes_in_a_terminal_is_for_one_person_and_says_who(team, monkeypatch):
    monkeypatch.setenv("HOME", str(team.folder))
    write = {"sql": "INSERT INTO salaries VALUES (2)", "idempotency_key": "terminal", "database": "payroll"}
    async with team.session("fay", "finance") as fay, team.session("fred", "finance") as fred:
        question = approvals.find(re.search(r"approve (\w+)`", (await fay.call("execute_write", **write)).text)[1])
        assert 'sub="fay"' in question.text
        approvals.answer(question, is_yes=True)
        assert (await fred.call("execute_write", **write)).code == "confirmation_required"
        assert (await fay.call("execute_write", **write)).text.startswith("committed")


async def test_keys_and_undo_are_a_persons_own(team):
    key = {"idempotency_key": "the same"}
    write = {"sql": "INSERT INTO visit DEFAULT VALUES", **key}
    async with team.session("sam", "reception") as sam, team.session("sue", "reception") as sue:
        assert "undo_write" in (await sam.call("execute_write", **write)).text
        assert (await sue.call("undo_write", **key)).code == "undo_refused"
        assert (await sam.call("undo_write", **key)).first_line == "committed: DELETE 1"
        assert (await sue.call("undo_write", **key)).code == "undo_refused"
        assert (await sue.call("execute_write", **write)).first_line == "committed: INSERT 1"
        assert (await sam.call("execute_write", **write)).text.startswith("replayed")


async def test_each_person_exports_to_a_folder_of_their_own(team):
    for sub in "sam", "sue":
        async with team.session(sub, "staff", preferred_username="../Same") as session:
            reply = await session.call("export_query", sql=f"SELECT '{sub}' AS who", file_name="who.csv")
        path = Path(reply.status.partition("\n")[0].partition(" to ")[2])
        assert path.parent.parent == team.folder / "exports" and sub in path.read_text()


@pytest.mark.parametrize(
    ("claims", "shown"),
    [
        ({"email": "sam@example.com", "preferred_username": "sammy"}, "sam@example.com"),
        ({"email": "boss@example.com", "email_verified": False}, "sam"),
        ({"preferred_username": "O'Neil\"; --\nINFO $1 %s\0"}, r"O'Neil\x22; --\nINFO $1 %s\x00"),
        ({"upn": "žofie\ud800"}, r"\u017eofie\ud800"),
        ({"email": "x" * 5000}, "x" * 100),
    ],
    ids=range(5),
)
async def test_the_log_and_postgresql_say_who_it_was(team, claims, shown):
    sql = "SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()"
    async with team.session("sam", "staff", **claims) as session:
        assert (await session.call("run_read_query", sql=sql)).rows == [[f"sql-helper {shown}"[:63]]]
    await eventually(lambda: f'outcome=ok person="{shown}" sub="sam" database=shop\n' in team.server.log.read_text())


async def test_a_person_cannot_take_another_name_in_postgresql(team):
    async with team.session("fay", "finance") as session:
        for sql in "SET application_name = 'sam'", "SELECT set_config('application_name', 'sam', true)":
            script = f"{sql}; SELECT current_setting('application_name')"
            read = await session.call("run_read_query", sql=script if sql.startswith("SET") else sql)
            write = await session.call(
                "execute_write", sql=script, idempotency_key="k", dry_run=True, database="payroll"
            )
            assert (read.code, write.code) == ("not_read_only", "write_not_allowed")


async def test_no_token_is_logged(team):
    tokens = [team.issuer.token("sam"), team.issuer.token(exp=1), team.issuer.token("nobody", groups=[])]
    for token in tokens:
        async with web(team.server.url, {"Authorization": f"Bearer {token}"}) as http:
            await http.post("/mcp", params={"token": token})
            await http.post("/mcp", json=frame("initialize", INITIALIZE))
    await eventually(lambda: team.server.log.read_text().count('no database for person="nobody"') == 2)
    log = team.server.log.read_text()
    assert "eyJ" not in log and not any(token.rpartition(".")[2] in log for token in tokens)
