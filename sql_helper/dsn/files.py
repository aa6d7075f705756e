"""libpq's own files: services, passwords and certificates."""

import logging
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from sql_helper.errors import Code, Error

log = logging.getLogger(__name__)

_FIELD = r"((?:[^:\\]|\\.)*)"
_PASSWORD_LINE = re.compile(":".join([_FIELD] * 5))
_QUOTED_OR_COMMENTED = re.compile(r"""^(["']).*\1$|\s#""")
_UNDECODED = re.compile("[\0\ufffd]")


def service(name: str) -> list[tuple[str, str]]:
    """A service's options, from the user's own file or else the system's."""
    own = Path(os.environ.get("PGSERVICEFILE") or _own_file(".pg_service.conf", ".pg_service.conf"))
    shared = Path(os.environ.get("PGSYSCONFDIR", "/etc/postgresql-common"), "pg_service.conf")
    for place in own, shared:
        lines = _lines(place)
        section = _sections(lines).get(name)
        if section is not None:
            return [_option(line, place) for line in section]
        _check_decoded(place, lines)
    raise Error(Code.INVALID_SETTING, f"no service named {name} in {own}", next_step="Check it and PGSERVICEFILE.")


def _sections(lines: list[str]) -> dict[str, list[str]]:
    """The lines under each `[name]`, without comments and blank ones."""
    sections: dict[str, list[str]] = {}
    current: list[str] = []
    for line in map(str.strip, lines):
        if line.startswith("["):
            current = sections.setdefault(line[1:].partition("]")[0], [])
        elif line and not line.startswith("#"):
            current.append(line)
    return sections


def _option(line: str, place: Path) -> tuple[str, str]:
    _check_decoded(place, [line])
    key, equals, value = (part.strip() for part in line.partition("="))
    if not equals:
        raise Error(Code.INVALID_SETTING, f"the service in {place} has a line with no =")
    if key not in ("password", "sslpassword", "search_path") and _QUOTED_OR_COMMENTED.search(value):
        advice = "They would be part of it. Leave quotes out, and give a comment its own line."
        raise Error(Code.INVALID_SETTING, f"{key} in {place} has quotes or a comment in its value", next_step=advice)
    return key, value


def password(file: str | None, host: str, port: int, database: str, user: str) -> str | None:
    """Read at each connection, as libpq does, so that a changed password needs no restart."""
    path = Path(file).expanduser() if file else _own_file(".pgpass", "pgpass.conf")
    with suppress(OSError):
        if sys.platform != "win32" and path.stat().st_mode & 0o077:
            log.warning("%s is ignored, as others can read it: chmod 600 it", path)
            return None
    hosts = {host, "localhost"} if host.startswith("/") else {host}
    wanted = [hosts, {str(port)}, {database}, {user}]
    lines = _lines(path)
    for line in lines:
        found = _PASSWORD_LINE.match(line)
        if not found or line.startswith("#"):
            continue
        *fields, secret = found.groups()
        if all(field == "*" or _unescaped(field) in names for field, names in zip(fields, wanted, strict=True)):
            _check_decoded(path, [line])
            return _unescaped(secret)
    _check_decoded(path, lines)
    return None


def tls_file(name: str) -> Path:
    """Where libpq looks for it, if no option names another."""
    return _own_file(f".postgresql/{name}", name)


def _unescaped(field: str) -> str:
    return re.sub(r"\\(.)", r"\1", field)


def _own_file(on_unix: str, on_windows: str) -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA", ""), "postgresql", on_windows)
    return Path(os.path.expanduser("~"), on_unix)  # noqa: PTH111 - Path.home() raises for a user with no home


def _check_decoded(path: Path, lines: list[str]) -> None:
    """Only for the lines that matter, since libpq reads past a comment in any encoding."""
    if any(_UNDECODED.search(line) for line in lines if not line.lstrip().startswith("#")):
        raise Error(Code.INVALID_SETTING, f"{path} is not in UTF-8", next_step="Save it as UTF-8.")


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError:
        return []
