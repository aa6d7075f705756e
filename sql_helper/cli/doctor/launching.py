"""Works out what a host would start for an entry: its variables filled in, in the little environment that it passes."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sql_helper.cli.doctor import command_line
from sql_helper.cli.doctor.diagnostic import Diagnostic, fail, warn
from sql_helper.cli.doctor.entry import BARE_NAME, section
from sql_helper.cli.doctor.handshake import Launch
from sql_helper.cli.doctor.host_file import Listed
from sql_helper.cli.hosts import table

_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "APPDATA", "LOCALAPPDATA", "HOMEDRIVE", "HOMEPATH"),
    *("PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
)
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}")
_NAME = re.compile(r"[A-Z][A-Z0-9_]*|input:[\w-]+")
_LONGEST_START_SECONDS = 60
_ABSOLUTE = "Give the program's absolute path, as `sql-helper config HOST` does, and put any other word in args."


def prepare(entry: Listed, anywhere: Path) -> tuple[Launch | None, list[Diagnostic]]:
    """For an entry of sound form. `anywhere` stands for the working directory of a host that has no project."""
    fields, unknown = entry.fields, dict[str, None]()
    known = {**os.environ, "userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
    known |= (
        {"workspaceFolder": str(entry.project), "workspaceFolderBasename": entry.project.name} if entry.project else {}
    )

    def value(found: re.Match[str]) -> str:
        if (filled := known.get(found[1], found[2])) is None:
            # Any other text might be part of a password that only looks like a variable.
            unknown[found[0] if _NAME.fullmatch(found[1]) else "${…}"] = None
        return filled or ""

    def fill(text: object) -> str:
        return str(text) if entry.host in (table.CLAUDE_DESKTOP, table.CODEX) else _VARIABLE.sub(value, str(text))

    passed = [*_INHERITED, *(fields["env_vars"] if isinstance(fields.get("env_vars"), list) else [])]
    env = {name: text for name, text in os.environ.items() if name in passed or entry.host is table.CLAUDE_CODE}
    env |= {name: fill(text) for name, text in section(fields, "env").items()}
    folder = entry.project if entry.project and entry.project.is_dir() else anywhere
    launch = Launch(
        [*map(fill, [fields["command"], *fields.get("args", [])])], env, folder / fill(fields.get("cwd") or "")
    )
    if unknown or "envFile" in fields:
        needs = f"the variable {', '.join(unknown)}, which is not set here" if unknown else "its envFile"
        fix = "If the host has it, set it in this shell too, or check the database with `sql-helper doctor URL`."
        return None, [warn("entry", f"not started, as it needs {needs}", fix)]
    if entry.host is table.CODEX:
        seconds = fields.get("startup_timeout_sec")
        seconds = seconds if isinstance(seconds, int | float) else 30
        launch = replace(launch, start_seconds=min(seconds, _LONGEST_START_SECONDS))
    return _locate(launch)


def _locate(launch: Launch) -> tuple[Launch | None, list[Diagnostic]]:
    (command, *args), folder = launch.words, launch.cwd or Path()
    by_name = Path(command).name == command
    program = shutil.which(command if by_name else str(folder / command), path=launch.env.get("PATH", os.defpath))
    if any(map(command_line.fetches_by_name, _command_lines([program or command, *args], folder))):
        return None, [BARE_NAME]
    if not os.path.isdir(folder):  # noqa: PTH112 - Path's raises for a name that is too long
        return None, [fail("cwd", "that folder does not exist", "Correct it, or remove it.")]
    if not program:
        # Whatever follows a space may be a URL with its password.
        shown = launch.quote(re.sub(r"\s.*", " ...", command, flags=re.DOTALL))
        return None, [fail("command", f"{shown} was not found, or is not executable", _ABSOLUTE)]
    relative = warn("command", f"it is not an absolute path, and the host may not find {program}", _ABSOLUTE)
    return replace(launch, words=[program, *args]), [] if Path(command).is_absolute() else [relative]


def _command_lines(parts: list[str], folder: Path) -> Iterator[list[str]]:
    """The command itself, then each line of any script that it names."""
    yield command_line.words_of(parts)
    for part in parts:
        with suppress(OSError, ValueError):
            if (script := folder / part).is_file() and script.stat().st_size < 65536:
                text = script.read_text(encoding="utf-8", errors="replace").replace("\\\n", " ")
                if text.startswith("#!") or script.suffix.lower() in (".sh", ".cmd", ".bat", ".ps1"):
                    lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
                    yield from (command_line.words_of([line]) for line in lines)
