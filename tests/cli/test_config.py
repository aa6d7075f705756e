import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from sql_helper import dsn
from sql_helper.cli.hosts import install
from sql_helper.cli.hosts.table import HOSTS
from sql_helper.cli.main import main
from tests.support.client import clean_environment, executable, serve

SECRET = "zq7Xw9Kp"
REMOTE = "https://mcp.example.com/mcp"


def run(*args, **env):
    unset = {name: None for name in os.environ if name.startswith(("PG", "SQL_HELPER_", "DB_URL", "DATABASE_URL"))}
    return CliRunner().invoke(main, [*map(str, args)], env=unset | env, catch_exceptions=False)


def entry_in(text, host):
    if host == "codex":
        return tomllib.loads(text)["mcp_servers"]["sql-helper"]
    return json.loads(text)["servers" if host == "vscode" else "mcpServers"]["sql-helper"]


def printed(host, *args, **env):
    done = run("config", host, *args, **env)
    assert done.exit_code == 0, done.output
    return entry_in(done.stdout, host)


def started(entry, cwd):
    return serve(None, command=[entry["command"], *entry["args"]], env=entry["env"], cwd=cwd)


@pytest.mark.parametrize("host", HOSTS)
async def test_each_entry_starts_the_server(host, shop, tmp_path):
    done = run("config", host, "--show-secrets", DB_URL=shop.url, SQL_HELPER_WRITES="rows")
    entry = entry_in(done.stdout, host)
    assert HOSTS[host].place in done.stderr
    assert entry["command"] == executable()
    assert "PATH" in entry["env"] and all(isinstance(value, str) for value in entry["env"].values())
    async with started(entry, tmp_path) as server:
        assert (await server.read("SELECT count(*) FROM customers")).rows == [["500"]]
        assert "execute_write" in str(await server.request("tools/list"))
        long = await server.read("SELECT repeat('x', 500) FROM customers")
    assert len(long.text.encode()) <= (10_000 if host == "codex" else 24_000)


async def test_through_uvx_the_entry_names_the_source(shop, tmp_path):
    source = tmp_path / "my source"
    shutil.copytree(Path(__file__).parents[2], source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    uvx = shutil.which("uvx", path=Path(os.environ["UV"]).parent if "UV" in os.environ else None)
    assert uvx, "this test needs uv: start it with `uv run pytest`"
    env = os.environ | {"DB_URL": shop.url, "UV_PYTHON": sys.executable}
    command = [uvx, "--from", f"{source}[demo]", "sql-helper", "config", "cursor", "--show-secrets"]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    entry = entry_in(done.stdout, "cursor")
    assert Path(entry["command"]).is_absolute() and Path(entry["command"]).stem == "uvx"
    assert entry["args"] == ["--from", f"{source}[demo]", "sql-helper"]
    assert "archive-v" not in done.stdout
    entry["env"] |= {name: value for name, value in env.items() if name.startswith(("UV_", "SSL_", "XDG_", "LOCALAPP"))}
    async with started(entry, tmp_path) as server:
        assert (await server.read("SELECT count(*) FROM customers")).rows == [["500"]]


@pytest.mark.parametrize(
    ("url", "extras", "expected"),
    [
        (f"https://me:{SECRET}@example.com/a.git", [], "git+https://example.com/a.git@abc"),
        (f"https://{SECRET}@example.com/a.git", ["demo"], "sql-helper[demo] @ git+https://example.com/a.git@abc"),
        ("ssh://git@example.com/a.git", [], "git+ssh://git@example.com/a.git@abc"),
        ("file:///src/a", [], "git+file:///src/a@abc"),
    ],
)
def test_a_git_source_keeps_its_commit_and_loses_its_credentials(url, extras, expected):
    assert install.requirement({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}}, extras) == expected


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://reader:{SECRET}@db.example.com:6543/shop?sslmode=require",
        f"postgresql://reader:a@{SECRET}/b#c@db.example.com/my%20shop",
        f"postgresql://reader:{SECRET}@[::1]:5433,other:5434/shop",
        f"jdbc:postgresql://db.example.com/shop?user=reader&password={SECRET}&currentSchema=a",
        f"host=/run/postgresql user=reader password='a {SECRET}' dbname=shop options='-c work_mem=1MB'",
        f"postgresql://reader@db.example.com/shop?sslpassword={SECRET}",
    ],
)
def test_a_password_is_left_out_and_all_else_is_kept(url):
    done = run("config", "cursor", DB_URL=url)
    assert SECRET not in done.output
    assert "Replace <password> in DB_URL" in done.stderr
    filled = dsn.parse(entry_in(done.stdout, "cursor")["env"]["DB_URL"].replace("<password>", "new"))
    assert filled.options == {key: "new" if "password" in key else v for key, v in dsn.parse(url).options.items()}


def test_secret_variables_are_left_out():
    secrets = dict.fromkeys(["PGPASSWORD", "PGSSLPASSWORD", "SQL_HELPER_HTTP_TOKEN"], SECRET * 4)
    done = run("config", "codex", PGHOST="db.example.com", SQL_HELPER_PASSWORD_COMMAND=f"echo {SECRET}", **secrets)
    assert SECRET not in done.output
    env = entry_in(done.stdout, "codex")["env"]
    assert env["PGHOST"] == "db.example.com" and "DB_URL" not in env
    assert "PGPASSWORD" in done.stderr and "SQL_HELPER_PASSWORD_COMMAND" in done.stderr


def test_with_no_database_set_it_says_what_to_fill_in():
    done = run("config", "trae")
    assert "replace the value of DB_URL" in done.stderr
    assert "DB_URL" in entry_in(done.stdout, "trae")["env"]
    demo = printed("trae", "--demo", DB_URL="postgresql://db.example.com/shop")
    assert demo["args"] == ["--demo"] and "DB_URL" not in demo["env"]


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("café 🐘.toml").write_text("max_reply_bytes = 5000")
    url = "postgresql://db.example.com/shop?sslrootcert=ca.pem"
    entry = printed("codex", "--config", "café 🐘.toml", DB_URL=url, SQL_HELPER_LOG_FILE="log")
    assert entry["args"] == ["--config", str(tmp_path / "café 🐘.toml")]
    assert entry["env"]["SQL_HELPER_LOG_FILE"] == str(tmp_path / "log")
    assert dsn.parse(entry["env"]["DB_URL"]).options["sslrootcert"] == str(tmp_path / "ca.pem")
    assert "SQL_HELPER_MAX_REPLY_BYTES" not in entry["env"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_remote_entry_has_the_token_in_a_header_and_passes_doctor(host, tmp_path):
    hidden = run("config", host, "--url", "https://mcp.example.com", SQL_HELPER_HTTP_TOKEN=SECRET)
    assert SECRET not in hidden.output and "token" in hidden.stderr
    assert f'"{REMOTE}"' in hidden.stdout
    shown = run("config", host, "--url", REMOTE, "--show-secrets", SQL_HELPER_HTTP_TOKEN=SECRET)
    entry = entry_in(shown.stdout, host)
    assert f"Bearer {SECRET}" in (entry.get("headers") or entry.get("http_headers") or entry["env"]).values()
    file = tmp_path / HOSTS[host].file.replace("*", "config")
    file.parent.mkdir(exist_ok=True)
    file.write_text(shown.stdout)
    checked = run("doctor", "--host-config", file)
    assert checked.exit_code == 0 and "not called" in checked.stdout, checked.output


@pytest.mark.parametrize("url", [f"{REMOTE}?token={SECRET}", f"https://a:{SECRET}@b/mcp", f"postgresql://a:{SECRET}@b"])
def test_a_url_with_a_secret_is_refused(url):
    done = run("config", "cursor", "--url", url)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "--url" in done.stderr and SECRET not in done.stderr


def test_a_packaged_claude_desktop_has_its_own_file(tmp_path):
    own = tmp_path / "Packages/Claude_abc/LocalCache/Roaming/Claude"
    own.mkdir(parents=True)
    env = clean_environment() | {"LOCALAPPDATA": str(tmp_path), "APPDATA": str(tmp_path)}
    done = subprocess.run([executable(), "config", "claude-desktop"], env=env, capture_output=True, text=True)
    assert str(own) in done.stderr
    unread = tmp_path / "Claude/claude_desktop_config.json"
    unread.parent.mkdir()
    unread.write_text("{}")
    assert str(own) in run("doctor", "--host-config", unread, **env).stdout


def test_an_entry_passes_on_the_variables_of_its_file(tmp_path):
    (tmp_path / "a.toml").write_text('db_url = "postgresql://u:${DB_SECRET}@h/d"')
    env = printed("vscode", "--config", tmp_path / "a.toml", DB_SECRET=SECRET)["env"]
    assert (env["DB_SECRET"], env["SQL_HELPER_MAX_REPLY_BYTES"]) == ("<password>", "8000")


def test_doctor_names_a_variable_that_the_host_does_not_expand(tmp_path):
    server = {"command": executable(), "env": {"PATH": os.defpath, "DB_URL": "postgresql://u:${DB_SECRET}@h/d"}}
    file = tmp_path / "claude_desktop_config.json"
    file.write_text(json.dumps({"mcpServers": {"sql-helper": server}}))
    assert "${DB_SECRET}, which was not expanded" in run("doctor", "--host-config", file).stdout


def test_a_jump_host_brings_the_ssh_agent_along(tmp_path):
    env = {"DB_URL": "postgresql://localhost/d", "SSH_AUTH_SOCK": str(tmp_path / "agent")}
    assert printed("cursor", SQL_HELPER_SSH="jump", **env)["env"]["SSH_AUTH_SOCK"] == env["SSH_AUTH_SOCK"]
    assert "SSH_AUTH_SOCK" not in printed("cursor", **env)["env"]
