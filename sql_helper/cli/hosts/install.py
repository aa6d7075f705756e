"""The command that starts this very install, from any folder and on any later day."""

import json
import os
import re
import shutil
import sys
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sql_helper.cli.hosts.table import NAME
from sql_helper.errors import Code, Error
from sql_helper.programs import AS_MODULE

_EXTRA_REQUIREMENT = re.compile(r"""(?P<package>[\w.-]+).*\bextra == ["'](?P<extra>[\w.-]+)""")


def command() -> list[str]:
    installed = next(iter(metadata.distributions(name=NAME)), None)
    if not installed:
        return list(AS_MODULE)
    if _in_uv_cache(Path(sys.prefix)):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return [*_uvx(), "--from", requirement(origin, _extras(installed)), NAME]
    for file in installed.files or ():
        if file.name in (NAME, f"{NAME}.exe") and Path(file.locate()).is_file():
            return [os.path.normpath(file.locate())]
    return list(AS_MODULE)


def search_path() -> str:
    """The present PATH, less the folders that would mean nothing to a host."""
    folders = dict.fromkeys(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    return os.pathsep.join(folder for folder in folders if not _in_uv_cache(Path(folder))) or os.defpath


def requirement(origin: dict[str, Any], extras: list[str]) -> str:
    """What to give `--from`, for an install whose direct_url.json holds `origin`."""
    if "url" not in origin:
        raise Error(
            Code.INVALID_SETTING,
            "this copy is in uv's cache, and does not record a path or URL that it came from",
            next_step="Run `uvx --from PATH_OR_GIT_URL sql-helper config HOST`, or install it with `uv tool install`.",
        )
    url = urlsplit(origin["url"])
    vcs = origin.get("vcs_info")
    folder = origin.get("subdirectory")
    with_extras = f"[{','.join(extras)}]" if extras else ""
    if url.scheme == "file" and not vcs and not folder:
        path = f"//{url.netloc}{url.path}" if url.netloc else url.path
        return url2pathname(path) + with_extras
    # Over HTTP, even a user's name alone may be a token. SSH needs its `git@`.
    user = f"{url.username}@" if url.scheme == "ssh" and url.username else ""
    source = f"{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
    if vcs:
        source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
    if folder:
        source += f"#subdirectory={folder}"
    return f"{NAME}{with_extras} @ {source}" if extras else source


def _in_uv_cache(path: Path) -> bool:
    # os.path.exists, unlike Path's, takes a folder that cannot be read for one that is not there.
    return any(
        re.fullmatch(r"(archive|builds|environments)-v\d+", folder.name)
        and os.path.exists(folder.parent / "CACHEDIR.TAG")  # noqa: PTH110
        for folder in path.parents
    )


def _uvx() -> list[str]:
    uv = os.environ.get("UV")
    found = shutil.which("uvx", path=Path(uv).parent if uv else None)
    if found:
        return [str(Path(found).absolute())]
    if uv:
        return [uv, "tool", "run"]
    raise Error(Code.INVALID_SETTING, "this copy is in uv's cache, but uvx was not found", next_step="Put uv on PATH.")


def _extras(installed: metadata.Distribution) -> list[str]:
    """No installer records which were asked for, so these are the ones whose packages are all here."""
    packages_by_extra: dict[str, list[str]] = {}
    for line in installed.requires or ():
        found = _EXTRA_REQUIREMENT.match(line)
        if found:
            packages_by_extra.setdefault(found["extra"], []).append(found["package"])
    return [extra for extra, packages in packages_by_extra.items() if all(map(_is_installed, packages))]


def _is_installed(package: str) -> bool:
    return any(metadata.distributions(name=package))
