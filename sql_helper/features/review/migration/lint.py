"""Runs Squawk, a linter of migrations that works from their text alone."""

import asyncio
import json
import shutil
import sysconfig
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from sql_helper.sql.statement import Statement

_SECONDS = 20


class Lint(NamedTuple):
    statement: int
    rule: str
    message: str
    help: str | None


async def lint(statements: Sequence[Statement], version: int) -> list[Lint] | str:
    """Its warnings, or why there are none to be had."""
    program = shutil.which("squawk", path=sysconfig.get_path("scripts")) or shutil.which("squawk")
    if not program:
        return "Squawk is not installed, and has no build for Windows on Arm"
    texts = [statement.text.replace("\r\n", "\n").replace("\r", "\n") + ";\n" for statement in statements]
    options = "--reporter=json", f"--pg-version={version}.0", f"--config={Path(__file__).with_name('squawk.toml')}"
    process = await asyncio.create_subprocess_exec(program, *options, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        output, _ = await asyncio.wait_for(process.communicate("".join(texts).encode()), _SECONDS)
        warnings = json.loads(output)
    except (TimeoutError, ValueError):
        return "Squawk gave no result"
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if any(warning["rule_name"] == "syntax-error" for warning in warnings):
        return "Squawk cannot parse the script"
    ends = list(accumulate(text.count("\n") for text in texts))
    return [Lint(bisect_right(ends, w["line"]), w["rule_name"], w["message"], w["help"]) for w in warnings]
