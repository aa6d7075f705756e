"""`sql-helper approve`, for a host that cannot ask."""

import asyncio
import os
import re
import shlex
import subprocess
import sys
import time

import pytest

from tests.support.client import clean_environment, serve

DROP = "DROP TABLE account"
# Windows has no pseudo-terminal that a test could type into.
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


@pytest.fixture
async def host(bank, tmp_path):
    async with serve(bank.db.url, {"HOME": tmp_path}, writes="all") as server:
        yield server


def command_in(refusal):
    assert refusal.code == "confirmation_required", refusal.text
    return shlex.split(re.search("Next: .*`(.*)`", refusal.text)[1])


async def type_in(command, home, answer):
    """Gives the exit status, and all that the terminal showed."""
    keyboard, terminal = os.openpty()
    env = clean_environment() | {"HOME": str(home)}
    process = await asyncio.create_subprocess_exec(*command, stdin=terminal, stdout=terminal, stderr=terminal, env=env)
    os.write(keyboard, f"{answer}\n".encode())
    await process.wait()
    shown = os.read(keyboard, 1 << 16).decode()
    os.close(keyboard)
    os.close(terminal)
    return process.returncode, shown


async def test_a_yes_is_good_for_that_call_alone_and_in_any_server(bank, host, tmp_path):
    status, shown = await type_in(command_in(await bank.write(DROP, "k", host)), tmp_path, "yes")
    assert (status, DROP in shown, "2000 rows" in shown) == (0, True, True)
    for sql, key, more in (DROP, "other", {}), (f"{DROP} CASCADE", "k", {}), (DROP, "k", {"max_affected_rows": 9}):
        assert (await bank.write(sql, key, host, **more)).code == "confirmation_required"
    async with serve(bank.db.url, {"HOME": tmp_path}, writes="all") as restarted:
        assert (await bank.write(DROP, "k", restarted)).text == "committed: DROP TABLE"


async def test_a_yes_is_used_once(bank, host, tmp_path):
    await bank.db.execute("CREATE VIEW v AS TABLE account")
    await type_in(command_in(await bank.write(DROP, "k", host)), tmp_path, "yes")
    assert "depend on it" in (await bank.write(DROP, "k", host)).text
    await bank.db.execute("DROP VIEW v")
    assert (await bank.write(DROP, "k", host)).code == "confirmation_required"


async def test_a_yes_does_not_cover_what_has_come_to_depend_on_it(bank, host, tmp_path):
    await type_in(command_in(await bank.write(f"{DROP} CASCADE", "k", host)), tmp_path, "yes")
    await bank.db.execute("CREATE MATERIALIZED VIEW v AS TABLE account")
    assert "public.v" in (await bank.write(f"{DROP} CASCADE", "k", host)).text
    assert await bank.untouched()


async def test_a_yes_for_an_empty_table_does_not_cover_a_full_one(bank, host, tmp_path):
    await bank.db.execute("CREATE TABLE spare (n int)")
    await type_in(command_in(await bank.write("DROP TABLE spare", "k", host)), tmp_path, "yes")
    await bank.db.execute("INSERT INTO spare SELECT generate_series(1, 500)")
    assert "500 rows" in (await bank.write("DROP TABLE spare", "k", host)).text


async def test_neither_a_pipe_nor_another_word_is_a_yes(bank, host, tmp_path):
    command = command_in(await bank.write(DROP, "k", host))
    piped = subprocess.run(command, input="yes\n", env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert (piped.returncode, piped.stdout, "terminal" in piped.stderr) == (1, "", True)
    assert (await type_in(command, tmp_path, "y"))[0] == 1
    assert "no write is waiting" in (await type_in(command, tmp_path, "yes"))[1]
    assert (await bank.write(DROP, "k", host)).code == "confirmation_required"


async def test_what_is_stored_is_private_and_expires(bank, host, tmp_path):
    command = command_in(await bank.write(DROP, "k", host))
    [folder] = tmp_path.iterdir()
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]
    await type_in(command, tmp_path, "yes")
    [yes] = folder.iterdir()
    os.utime(yes, (time.time() - 601,) * 2)
    assert (await bank.write(DROP, "k", host)).code == "confirmation_required"
    assert not yes.exists()
    await type_in(command, tmp_path, "yes")
    folder.chmod(0o777)
    assert "not private" in (await bank.write(DROP, "k", host)).text
