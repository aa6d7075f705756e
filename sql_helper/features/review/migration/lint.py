"""Runs Squawk, a linter of migrations that works from their text alone."""

import json
import shutil
import sysconfig
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sql_helper.programs import output_of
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
    try:
        warnings = json.loads((await output_of([program, *options], "".join(texts).encode(), _SECONDS))[1])
    except (OSError, ValueError):
        return "Squawk gave no result"
    if any(warning["rule_name"] == "syntax-error" for warning in warnings):
        return "Squawk cannot parse the script"
    ends = list(accumulate(text.count("\n") for text in texts))
    return [Lint(bisect_right(ends, w["line"]), w["rule_name"], w["message"], w["help"]) for w in warnings]
