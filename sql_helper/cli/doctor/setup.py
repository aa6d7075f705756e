"""Checks what this shell's settings describe: the settings themselves, each database, sign-in, then the server."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path

from sql_helper import settings
from sql_helper.cli.doctor import database, handshake
from sql_helper.cli.doctor.diagnostic import Diagnostic, from_error, ok
from sql_helper.cli.doctor.handshake import Launch
from sql_helper.errors import Error
from sql_helper.programs import AS_MODULE
from sql_helper.text.wording import count


async def check(url: str | None, file: Path | None) -> AsyncIterator[Diagnostic]:
    try:
        loaded = settings.load(url, file)
    except Error as error:
        yield from_error("settings", error, "Correct it. docs/settings.md lists every setting and its values.")
        return
    databases = loaded.databases
    several = len(databases) > 1
    yield ok("settings", f"valid, with {count(len(databases), 'database')}")
    # All at once, so that those that are down cost one wait between them.
    async with asyncio.TaskGroup() as group:
        running = [(config.name, group.create_task(database.check(config))) for config in databases]
        for name, task in running:
            for finding in await task:
                yield finding.of(name) if several else finding
    if loaded.settings.oauth_issuer or loaded.settings.oauth_audience:
        from sql_helper.cli.doctor import sign_in

        for finding in await sign_in.check(loaded):
            yield finding
    for finding in await handshake.check(_launch(url, file), query=False):
        yield finding


def _launch(url: str | None, file: Path | None) -> Launch:
    words = list(AS_MODULE)
    env = dict(os.environ)
    if file:
        words += ["--config", str(file)]
    if url:
        env["DB_URL"] = url
    return Launch(words, env)
