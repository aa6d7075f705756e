"""`sql-helper demo` and `sql-helper --demo`, and that neither leaves a file or a process, however it ends."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from subprocess import PIPE

import psutil
import pytest

from sql_helper.demo.tour import STEPS
from tests.support.client import clean_environment, executable, serve
from tests.support.waiting import eventually

ENDINGS = {"kill": lambda process: process.kill()}
if sys.platform != "win32":
    # To the whole process group, as a terminal or a host sends them.
    ENDINGS["ctrl-c"] = lambda process: os.killpg(process.pid, signal.SIGINT)
    ENDINGS["terminate"] = lambda process: os.killpg(process.pid, signal.SIGTERM)
    ENDINGS["kill"] = lambda process: os.killpg(process.pid, signal.SIGKILL)


def processes(temporary):
    """Those that were given this folder, or work in it: PostgreSQL overwrites its environment."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(temporary)) or process.environ().get("TMPDIR") == str(temporary):
                found.append(process)
    return found


async def assert_nothing_is_left(temporary):
    await eventually(lambda: not list(temporary.iterdir()) and not processes(temporary), seconds=60)


async def start(argument, temporary):
    env = clean_environment() | {"TMPDIR": str(temporary)}
    return await asyncio.create_subprocess_exec(
        executable(), argument, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, start_new_session=True
    )


async def test_the_tour_shows_every_step(temporary):
    process = await start("demo", temporary)
    output, complaints = await process.communicate()
    assert (process.returncode, complaints) == (0, b"")
    shown = [step.title for step in STEPS]
    shown += [
        "9007199254740993   0.30",
        "O'Neil   customer",
        "rows 4-6 of 3000",
        "not_read_only: ",
        "warning: sum(y.amount)",
    ]
    assert [text for text in shown if text.encode() not in output] == []
    assert list(temporary.iterdir()) == []
    await assert_nothing_is_left(temporary)


async def test_a_host_can_query_the_shop(temporary):
    async with serve(None, args=["--demo"], env={"TMPDIR": temporary}) as server:
        reply = await server.read("SELECT count(*), inet_server_addr() FROM orders")
        assert reply.rows == [["3000", "127.0.0.1"]]
        assert list(temporary.iterdir())
        assert any(process.name().startswith("postgres") for process in processes(temporary))
    assert server.process.returncode == 0
    await assert_nothing_is_left(temporary)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("argument", "mark"),
    [("demo", "PG_VERSION"), ("--demo", "postmaster.opts")],
    ids=["tour-in-initdb", "server-as-postgres-starts"],
)
async def test_an_end_during_start_up_leaves_nothing(argument, mark, ending, temporary):
    process = await start(argument, temporary)
    await eventually(lambda: list(temporary.glob(f"*/data/{mark}")), seconds=60)
    ENDINGS[ending](process)
    _, complaints = await process.communicate()
    assert b"Traceback" not in complaints
    await assert_nothing_is_left(temporary)


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_end_in_mid_tour_leaves_nothing(ending, temporary):
    process = await start("demo", temporary)
    await process.stdout.readuntil(STEPS[0].title.encode())
    ENDINGS[ending](process)
    _, complaints = await process.communicate()
    assert b"Traceback" not in complaints
    await assert_nothing_is_left(temporary)
