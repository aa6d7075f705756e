import asyncio
import json
import os
import secrets
import sys

import pytest
from click.testing import CliRunner

from sql_helper.cli.doctor import command_line, network
from sql_helper.cli.main import main
from tests.support.client import executable
from tests.support.proxy import proxied

SECRET = "zq7Xw9Kp"


async def run(*args, **env):
    unset = {name: None for name in os.environ if name.startswith(("PG", "SQL_HELPER_", "DB_URL", "DATABASE_URL"))}
    done = await asyncio.to_thread(CliRunner().invoke, main, [*map(str, args)], env=unset | env, catch_exceptions=False)
    assert SECRET not in done.output
    return done


async def failures(*args, **env):
    """Each failure with its fix, having checked that the exit status agrees."""
    done = await run("doctor", *args, **env)
    found = [item for item in done.stdout.replace("\n      ", " ").splitlines() if item.startswith("FAIL")]
    assert done.exit_code == bool(found), done.output
    assert all("Fix: " in item for item in found)
    return found


@pytest.fixture
def entry(shop):
    return {"command": executable(), "args": [], "env": {"DB_URL": shop.url, "PATH": os.environ["PATH"]}}


@pytest.fixture
def host_file(tmp_path):
    def write(content, name="host.json", encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps({"mcpServers": {"db": content}})
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_bytes(text.encode(encoding))
        return "--host-config", file

    return write


def wrapped(entry, before):
    script = f"import os, runpy, sys; {before}; sys.stdout.flush(); runpy.run_module('sql_helper')"
    return entry | {"command": sys.executable, "args": ["-c", script]}


async def test_a_sound_setup_passes_with_warnings(shop):
    done = await run("doctor", shop.url)
    assert done.exit_code == 0, done.output
    for topic in "settings", "name resolution", "connection", "TLS", "version", "privileges", "handshake":
        assert f"ok    {topic}: " in done.stdout
    assert "is a superuser" in done.stdout and "warn  extensions: without hypopg" in done.stdout
    assert shop.postgres.password not in done.output


async def test_a_bad_setting_is_named(shop):
    [found] = await failures(shop.url, SQL_HELPER_WRITE="rows")
    assert "Did you mean SQL_HELPER_WRITES?" in found


async def test_each_database_is_checked_whatever_the_others_do(shop, tmp_path, entry, host_file):
    file = tmp_path / "settings.toml"
    async with proxied(shop.url) as proxy:
        proxy.silent = True
        urls = {
            "silent": f"{proxy.url}?connect_timeout=1",
            "password": shop.url_for("nobody", SECRET),
            "missing": f"{shop.url}_not",
            "good": shop.url,
        }
        file.write_text("".join(f'[databases.{name}]\nurl = "{url}"\n' for name, url in urls.items()))
        direct = await failures("--config", file)
        hosted = await failures(*host_file(entry | {"args": ["--config", str(file)]}))
    for silent, password, missing in direct, hosted:
        assert "silent" in silent and "did not answer" in silent
        assert "password authentication failed" in password
        assert "Check the database's name" in missing


async def test_a_name_that_cannot_be_resolved():
    # An empty label is refused before any name server is asked.
    [found] = await failures(f"postgresql://reader:{SECRET}@no..such/shop")
    assert "cannot resolve the host name no..such" in found


async def test_writes_need_a_ledger_that_the_role_can_create_or_use(db):
    role = f"role_{secrets.token_hex(4)}"
    await db.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{SECRET}'")
    url = db.url_for(role, SECRET)
    [found] = await failures(url, SQL_HELPER_WRITES="rows")
    assert "cannot create it" in found and "sql-helper migrate" in found
    assert await failures(db.url, SQL_HELPER_WRITES="rows") == []
    assert await db.value("SELECT to_regnamespace('sql_helper')") is None
    await run("migrate", db.url)
    assert await failures(url, SQL_HELPER_WRITES="rows") == []
    [found] = await failures(f"{url}?readOnly=true", SQL_HELPER_WRITES="rows")
    assert "read-only" in found


@pytest.mark.parametrize(
    ("sslmode", "version", "remote", "pooled", "level"),
    [
        ("prefer", None, False, False, "ok"),
        ("prefer", None, True, False, "warn"),
        ("prefer", "TLSv1.3", True, True, "warn"),
        ("require", "TLSv1.3", True, False, "warn"),
        ("verify-full", None, True, True, "ok"),
    ],
)
def test_tls_matters_to_another_machine(sslmode, version, remote, pooled, level):
    assert network.encryption(sslmode, version, remote=remote, pooled=pooled).level == level


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_windows_file_with_comments_and_variables_works_for_vscode(entry, host_file, shop, encoding):
    entry["env"]["DB_URL"] = "${env:MY_URL}"
    text = f'{{ // ours\r\n"servers": {{"db": {json.dumps(entry)}, /* "no": 1 */ }},\r\n}}'
    done = await run("doctor", *host_file(text, ".vscode/mcp.json", encoding), MY_URL=shop.url)
    assert done.exit_code == 0 and "the database answered" in done.stdout, done.output


async def test_what_config_prints_for_codex_passes(shop, host_file):
    printed = await run("config", "codex", "--show-secrets", DB_URL=shop.url, SQL_HELPER_WAIT_SECONDS="0")
    done = await run("doctor", *host_file(printed.stdout, "config.toml"))
    assert done.exit_code == 0 and "the database answered" in done.stdout, done.output


async def test_only_our_entries_are_started(entry, host_file, tmp_path):
    mark = tmp_path / "started"
    other = {"command": sys.executable, "args": ["-c", f"open({str(mark)!r}, 'w')", str(tmp_path / "sql-helper")]}
    document = {"mcpServers": {"files": other}, "projects": {str(tmp_path): {"mcpServers": {"db": entry}}}}
    done = await run("doctor", *host_file(json.dumps(document), ".claude.json"))
    assert done.exit_code == 0 and "the database answered" in done.stdout, done.output
    assert not mark.exists()


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (
            f'{{"mcpServers": {{\n"a": "{SECRET}" "b"}}}}',
            "host.json",
            "not valid JSON: Expecting ',' delimiter at line 2",
        ),
        ('{"mcpServers": {"a": {"command": "C:\\Users"}}}', "host.json", "not valid JSON"),
        ('{"mcpServers": {\n},}', "host.json", "line 2 has a trailing comma"),
        ('// ours\n{"mcpServers": {}}', "host.json", "line 1 has a comment"),
        ('{"mcpServers": {}, "mcpServers": {}}', "host.json", "appears twice"),
        ('{"mcpServers": {"a": 1}}', ".vscode/mcp.json", "Rename mcpServers to servers"),
        ('{"mcpServers": {"a": {}, "b": []}}', "host.json", "none of its 2 entries"),
        ("[]", "host.json", "no servers"),
        ("", "host.json", "is empty"),
        ("```json\n{}\n```", "host.json", "Markdown fence"),
        (f"[mcp_servers.a]\nurl = {SECRET}", "config.toml", "not valid TOML"),
    ],
)
async def test_faults_of_the_file(host_file, text, name, expected):
    assert expected in (await failures(*host_file(text, name)))[0]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"args": "--config a.toml"}, "one string"),
        ({"args": ["--config a.toml"]}, "one string"),
        ({"args": ["--http", "8000"]}, "--http"),
        ({"command": "no-such-program"}, "no-such-program was not found"),
        ({"command": f"sql-helper postgresql://reader:{SECRET}@db/shop"}, "was not found"),
        ({"command": ["sql-helper"]}, "needs a command"),
        ({"cwd": "nowhere"}, "does not exist"),
        ({"env": {"SQL_HELPER_MAX_CONNECTIONS": 4}}, "SQL_HELPER_MAX_CONNECTIONS is a number"),
        ({"env": {"SQL_HELPER_WRITE": "rows"}}, "Did you mean SQL_HELPER_WRITES?"),
        ({"env": {"SQL_HELPER_WRITES": "yes"}}, "invalid_setting: SQL_HELPER_WRITES"),
        ({"env": {"PGPASSWORD": "<password>"}}, "placeholder"),
    ],
)
async def test_faults_of_an_entry(entry, host_file, change, expected):
    changed = entry | change | {"env": entry["env"] | change.get("env", {})}
    assert expected in (await failures(*host_file(changed)))[0]


async def test_env_without_path(entry, host_file):
    del entry["env"]["PATH"]
    [found] = await failures(*host_file(entry))
    assert "no PATH" in found


@pytest.mark.parametrize("url", [f"https://example.com/mcp?token={SECRET}", f"https://a:{SECRET}@example.com/mcp"])
async def test_a_token_in_a_url(host_file, url):
    [in_url] = await failures(*host_file({"url": url}))
    assert "holds a token" in in_url


async def test_an_entry_with_no_token_is_right_only_for_sign_in(host_file):
    done = await run("doctor", *host_file({"url": "https://example.com/mcp"}))
    assert done.exit_code == 0 and "401 unless it has sign-in" in done.stdout


@pytest.mark.parametrize("ending", ["\\n", ""])
async def test_stray_output_is_shown_without_its_secrets(entry, host_file, shop, ending):
    entry["env"]["API_TOKEN"] = SECRET
    noisy = wrapped(entry, f"print('Welcome', os.environ['API_TOKEN'], os.environ['DB_URL'], end='{ending}')")
    found = await failures(*host_file(noisy))
    assert "other than the protocol: Welcome ***" in found[-1]
    assert shop.postgres.password not in str(found)


async def test_a_server_that_never_answers_is_given_up_on(host_file):
    command = f"command = {json.dumps(sys.executable)}\nargs = ['-c', 'import time; time.sleep(600)']"
    [found] = await failures(*host_file(f"[mcp_servers.db]\n{command}\nstartup_timeout_sec = 0.2", "config.toml"))
    assert "no answer in 0.2 s" in found


@pytest.mark.parametrize("in_script", [False, True])
async def test_a_bare_name_is_never_run(host_file, tmp_path, in_script):
    script = tmp_path / "start.sh"
    script.write_text("#!/bin/sh\nexec uvx sql-helper\n")
    # Were it run, this would leave a mark and fetch nothing.
    mark = ["-c", f"open({str(tmp_path / 'started')!r}, 'w')"]
    args = [*mark, str(script)] if in_script else [*mark, "uvx", "sql-helper"]
    [found] = await failures(*host_file({"command": sys.executable, "args": args}))
    assert "someone else's package" in found and "--from" in found
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("parts", "bare"),
    [
        (["uvx", "sql-helper"], True),
        (["C:\\Program Files\\uv\\uvx.exe", "--python", "3.12", "SQL_Helper@latest"], True),
        (["uvx", "sql-helper[demo]==1.0", "--from", "/src"], True),
        (["uvx", "--from=sql-helper", "sql-helper"], True),
        (["uv", "tool", "run", "sql-helper"], True),
        (["uv", "run", "--with", "rich,sql-helper", "python"], True),
        (["python", "-m", "pipx", "run", "sql-helper"], True),
        (["sh", "-c", "cd /;uvx 'sql-helper' --demo"], True),
        (["sh", "-c", "uvx --from /src other && uvx sql-helper"], True),
        (["cmd", "/c", "uvx", "sql-helper"], True),
        (["uvx", "sql-helper --demo"], True),
        (["uvx", "--from", "/src/sql-helper", "sql-helper"], False),
        (["uvx", "--from", "sql-helper @ git+https://example.com/a", "sql-helper"], False),
        (["uvx", "--from", "sql-helper[demo] @ git+https://example.com/a", "sql-helper"], False),
        (["pipx", "run", "--spec", "/src", "sql-helper"], False),
        (["uv", "run", "--directory", "/src", "sql-helper"], False),
        (["/venv/bin/sql-helper"], False),
    ],
)
def test_which_commands_fetch_by_name(parts, bare):
    assert command_line.fetches_by_name(command_line.words_of(parts)) is bare
