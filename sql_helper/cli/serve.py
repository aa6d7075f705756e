"""The command that hosts run."""

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sql_helper import settings
from sql_helper.cli.logs import logging_to
from sql_helper.cli.options import config_option, url_argument

if TYPE_CHECKING:
    from sql_helper.server.http.signin.resource import ProtectedResource

# Whatever is stuck, be it the database or a host that reads no more, the process ends within this time.
_EXIT_SECONDS = 1.6
_STDERR = 2
_STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup has it ignored
    _STOP_SIGNALS.append(signal.SIGHUP)


@click.command()
@url_argument
@config_option
@click.option("--demo", is_flag=True, help="Serve a throwaway sample database.")
@click.option(
    "--http", metavar="[HOST:]PORT", help="Serve HTTP, on loopback unless HOST is given. Needs a token or sign-in."
)
def serve(url: str | None, file: Path | None, demo: bool, http: str | None) -> None:
    """Serve MCP on stdio, or over HTTP. This is what runs when no command is named.

    URL defaults to DB_URL, then DATABASE_URL, then libpq's PG* variables.
    """
    if url and demo:
        raise click.UsageError("give a URL or --demo, not both")
    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, lambda *_: sys.exit())
    _occupy_closed_streams()
    with ExitStack() as stack:
        if demo:
            from sql_helper.demo.shop import sample_database

            url = stack.enter_context(sample_database())
            os.environ.pop(settings.variable("ssh"), None)  # it is on this machine
        config = settings.load(url, file)
        stack.enter_context(logging_to(config.settings))
        transport = partial(_serve_stdio, config) if http is None else partial(_serve_http, config, http)
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            runner.run(_until_stopped(transport))
    # Tearing the interpreter down takes longer than all the rest, and would wait for any thread that is stuck.
    os._exit(0)


def _occupy_closed_streams() -> None:
    """A service manager may start us without stdin. A socket would get its number, and uvloop aborts on closing that."""
    descriptor = os.open(os.devnull, os.O_RDWR)
    while descriptor <= _STDERR:
        descriptor = os.open(os.devnull, os.O_RDWR)
    os.close(descriptor)


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


async def _until_stopped(transport: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()

    def stop(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(stopping.set)

    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, stop)
    deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0])
    deadline.daemon = True
    countdown = asyncio.create_task(stopping.wait())
    countdown.add_done_callback(lambda _: deadline.start())
    await transport(stopping)


@contextmanager
def _loading_the_sdk() -> Iterator[None]:
    """It is imported late, as it is slow to load and other commands do without it.

    Its objects last as long as the process, so the garbage collector is told never to look at them.
    """
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


async def _serve_stdio(config: settings.Config, stopping: asyncio.Event) -> None:
    from sql_helper.server import pipes

    wire = pipes.claim()
    with _loading_the_sdk():
        from sql_helper.server import app, stdio
    async with app.open_server(config) as server:
        await stdio.serve(server, wire, stopping)


async def _serve_http(config: settings.Config, where: str, stopping: asyncio.Event) -> None:
    from sql_helper.server.http import address
    from sql_helper.server.http.access import Access

    wanted = address.parse(where)
    access = Access(config.settings)
    with address.listen(wanted) as listener:
        with _loading_the_sdk():
            from sql_helper.server import app
            from sql_helper.server.http import service
        bound = address.Address(*listener.getsockname()[:2])
        async with app.open_server(config, stopping=stopping) as server, _sign_in(config) as sign_in:
            click.echo(f"Serving MCP at http://{bound}/mcp, and at /sse for older hosts.", err=True)
            if not bound.is_loopback and not config.settings.http_hosts and not sign_in:
                hosts = settings.variable("http_hosts")
                click.echo(f"Other machines are refused until {hosts} lists the name that they use.", err=True)
            await service.serve(server, listener, access, stopping, sign_in=sign_in)


def _sign_in(config: settings.Config) -> "AbstractAsyncContextManager[ProtectedResource | None]":
    if not config.settings.oauth_issuer:
        return nullcontext()
    from sql_helper.server.http.signin.resource import open_sign_in

    return open_sign_in(config)
