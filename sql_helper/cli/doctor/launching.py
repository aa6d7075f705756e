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
from sql_helper.cli.doctor.entry_faults import BARE_NAME, section
from sql_helper.cli.doctor.handshake import Launch
from sql_helper.cli.doctor.host_file import HostEntry
from sql_helper.cli.hosts import table

_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "APPDATA", "LOCALAPPDATA", "HOMEDRIVE", "HOMEPATH"),
    *("PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"),
)
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^}]*?)(?::-(?P<default>[^}]*))?\}")
_NAME = re.compile(r"[A-Z][A-Z0-9_]*|input:[\w-]+")
_CODEX_START_SECONDS = 30
_LONGEST_START_SECONDS = 60
_LONGEST_SCRIPT_BYTES = 65536
_ABSOLUTE = "Give the program's absolute path, as `sql-helper config HOST` does, and put any other word in args."


class _Variables:
    """Fills in those of one entry as its host would, and notes the ones that are not set here."""

    def __init__(self, entry: HostEntry) -> None:
        self._host = entry.host
        self._known = {**os.environ, "userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
        if entry.project:
            self._known["workspaceFolder"] = str(entry.project)
            self._known["workspaceFolderBasename"] = entry.project.name
        self.unknown: list[str] = []

    def fill(self, text: object) -> str:
        if self._host in (table.CLAUDE_DESKTOP, table.CODEX):  # they have no variables
            return str(text)
        return _VARIABLE.sub(self._value, str(text))

    def _value(self, found: re.Match[str]) -> str:
        value = self._known.get(found["name"], found["default"])
        if value is not None:
            return value
        # Any other text might be part of a password that only looks like a variable.
        shown = found[0] if _NAME.fullmatch(found["name"]) else "${…}"
        if shown not in self.unknown:
            self.unknown.append(shown)
        return ""


def prepare(entry: HostEntry, empty_folder: Path) -> tuple[Launch | None, list[Diagnostic]]:
    """For an entry of sound form. `empty_folder` stands for the working directory of a host that has no project."""
    fields = entry.fields
    variables = _Variables(entry)
    own_env = {name: variables.fill(text) for name, text in section(fields, "env").items()}
    words = [variables.fill(word) for word in [fields["command"], *fields.get("args", [])]]
    folder = entry.project if entry.project and entry.project.is_dir() else empty_folder
    cwd = folder / variables.fill(fields.get("cwd") or "")
    if variables.unknown:
        return None, [_not_started(f"the variable {', '.join(variables.unknown)}, which is not set here")]
    if "envFile" in fields:
        return None, [_not_started("its envFile")]
    launch = Launch(words, _inherited_env(entry) | own_env, cwd)
    if entry.host is table.CODEX:
        seconds = fields.get("startup_timeout_sec")
        if not isinstance(seconds, int | float):
            seconds = _CODEX_START_SECONDS
        launch = replace(launch, start_seconds=min(seconds, _LONGEST_START_SECONDS))
    return _locate(launch)


def _inherited_env(entry: HostEntry) -> dict[str, str]:
    if entry.host is table.CLAUDE_CODE:
        return dict(os.environ)
    asked_for = entry.fields.get("env_vars")
    names = [*_INHERITED, *asked_for] if isinstance(asked_for, list) else _INHERITED
    return {name: text for name, text in os.environ.items() if name in names}


def _not_started(needs: str) -> Diagnostic:
    fix = "If the host has it, set it in this shell too, or check the database with `sql-helper doctor URL`."
    return warn("entry", f"not started, as it needs {needs}", fix)


def _locate(launch: Launch) -> tuple[Launch | None, list[Diagnostic]]:
    command, *args = launch.words
    folder = launch.cwd or Path()
    is_bare_name = Path(command).name == command
    wanted = command if is_bare_name else str(folder / command)
    program = shutil.which(wanted, path=launch.env.get("PATH", os.defpath))
    if any(map(command_line.fetches_by_name, _command_lines([program or command, *args], folder))):
        return None, [BARE_NAME]
    if not os.path.isdir(folder):  # noqa: PTH112 - Path's raises for a name that is too long
        return None, [fail("cwd", "that folder does not exist", "Correct it, or remove it.")]
    if not program:
        # Whatever follows a space may be a URL with its password.
        shown = launch.quote(re.sub(r"\s.*", " ...", command, flags=re.DOTALL))
        return None, [fail("command", f"{shown} was not found, or is not executable", _ABSOLUTE)]
    findings = []
    if not Path(command).is_absolute():
        findings.append(warn("command", f"it is not an absolute path, and the host may not find {program}", _ABSOLUTE))
    return replace(launch, words=[program, *args]), findings


def _command_lines(parts: list[str], folder: Path) -> Iterator[list[str]]:
    """The command itself, then each line of any script that it names."""
    yield command_line.words_of(parts)
    for part in parts:
        with suppress(OSError, ValueError):
            for line in _script_lines(folder / part):
                yield command_line.words_of([line])


def _script_lines(file: Path) -> list[str]:
    """Without its comments. Empty for a file that is no script."""
    if not file.is_file() or file.stat().st_size >= _LONGEST_SCRIPT_BYTES:
        return []
    text = file.read_text(encoding="utf-8", errors="replace").replace("\\\n", " ")
    if not text.startswith("#!") and file.suffix.lower() not in (".sh", ".cmd", ".bat", ".ps1"):
        return []
    return [line for line in text.splitlines() if not line.lstrip().startswith("#")]
