"""Each way of installing that the README shows, away from the checkout and its environment."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.client import serve

ROOT = Path(__file__).parents[1]
EXAMPLE = json.loads((ROOT / "claude_desktop_config.example.json").read_text())["mcpServers"]["sql-helper"]


@pytest.fixture(scope="module")
def uvx():
    # `uv run` names its own program, which need not be on PATH.
    found = shutil.which("uvx", path=Path(os.environ["UV"]).parent) if "UV" in os.environ else shutil.which("uvx")
    assert found, "these tests need uv: start them with `uv run pytest`"
    return found


@pytest.fixture(scope="module")
def uv_settings():
    """How uv finds its cache, a Python and packages on this machine."""
    prefixes, suffixes = ("UV_", "SSL_", "XDG_", "LOCALAPPDATA"), ("_PROXY",)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(prefixes) or name.upper().endswith(suffixes)
    }
    return kept | {"UV_PYTHON": sys.executable}


@pytest.fixture
def source(tmp_path):
    """A copy of the project, at a path for which uv has no older build."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist", "node_modules"))
    return copy


@pytest.fixture
def elsewhere(tmp_path):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    return folder


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def answer_from(command, url, env, cwd):
    # Once beforehand, as users are told to, since the first run downloads.
    run(*command, "--version", cwd=cwd, env=env)
    async with serve(url, command=command, env=env, cwd=cwd) as server:
        return (await server.read("SELECT count(*) FROM customers")).rows


def test_the_example_has_the_form_that_hosts_need():
    assert EXAMPLE["command"].startswith("/")
    # Without --from, uvx would give the password to someone else's package of this name.
    assert EXAMPLE["args"][0] == "--from"
    assert all(isinstance(value, str) for value in [*EXAMPLE["args"], *EXAMPLE["env"].values()])
    assert {"DB_URL", "PATH"} <= EXAMPLE["env"].keys()


async def test_the_example_starts_the_server(shop, uvx, uv_settings, source, elsewhere):
    filled = {"/absolute/path/to/uvx": uvx, "/absolute/path/to/sql-helper": str(source)}
    command = [filled.get(word, word) for word in [EXAMPLE["command"], *EXAMPLE["args"]]]
    env = uv_settings | EXAMPLE["env"] | {"DB_URL": shop.url}
    assert await answer_from(command, None, env, elsewhere) == [["500"]]


async def test_a_wheel_is_complete_and_answers_a_query(shop, uvx, uv_settings, source, elsewhere):
    run(shutil.which("uv", path=Path(uvx).parent), "build", cwd=source, env=uv_settings)
    (wheel,) = source.glob("dist/*.whl")
    expected = {file.relative_to(source).as_posix() for file in source.glob("sql_helper/**/*.*")}
    expected |= {f"sql_helper/migrations/{file.name}" for file in source.glob("migrations/*")}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("sql_helper/")} == expected
    assert await answer_from([uvx, "--from", wheel, "sql-helper"], shop.url, uv_settings, elsewhere) == [["500"]]


@pytest.mark.external
async def test_a_git_url_answers_a_query(shop, uvx, uv_settings, source, elsewhere):
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for step in ["init"], ["add", "."], [*author, "commit", "--message=Project"]:
        run("git", *step, cwd=source, env={"GIT_CONFIG_GLOBAL": os.devnull})
    command = [uvx, "--from", f"git+{source.as_uri()}", "sql-helper"]
    assert await answer_from(command, shop.url, uv_settings, elsewhere) == [["500"]]
