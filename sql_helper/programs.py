"""Runs another program to its end, and never leaves it running."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE

# -P keeps a sql_helper folder in the working directory from being imported in our place.
AS_MODULE = sys.executable, "-P", "-m", "sql_helper"


async def output_of(command: Sequence[str], given: bytes, seconds: float) -> tuple[int, bytes]:
    """Its exit status and stdout. Raises TimeoutError, or OSError if it cannot be started."""
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        async with asyncio.timeout(seconds):
            assert process.stdin
            if not given:
                process.stdin.close()
            output, _ = await process.communicate(given or None)
            return await process.wait(), output
    finally:
        with suppress(ProcessLookupError):
            process.kill()
