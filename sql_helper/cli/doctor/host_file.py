"""Reads a host's file into its entries."""

import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sql_helper.cli.doctor.diagnostic import Diagnostic, fail, ok, warn
from sql_helper.cli.hosts import table
from sql_helper.cli.hosts.table import HostApp

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_KEYS = "mcpServers", "servers", "mcp_servers"
_SYNTAX = "Look there for a missing or extra comma, a curly quote, or a \\ in a path that is not written \\\\."
_PRINT_ONE = "`sql-helper config HOST` prints a whole entry."


@dataclass(frozen=True)
class HostEntry:
    name: str
    fields: Any
    host: HostApp | None
    project: Path | None


def read(file: Path) -> tuple[list[Diagnostic], list[HostEntry]]:
    host = _host_of(file)
    form = "TOML" if host is table.CODEX else "JSON"
    try:
        data = file.read_bytes()
        encoding = json.detect_encoding(data)
        text = data.decode(encoding)
        if not text.strip():
            return [fail("file", f"{file} is empty", _PRINT_ONE)], []
        if text.lstrip().startswith("```"):
            return [fail("file", f"{file} is not valid {form}: it has a Markdown fence", "Remove the ``` lines.")], []
        document, syntax_faults = _parse(text, host)
    except OSError as failure:
        return [fail("file", f"cannot read {file}: {failure.strerror}", "docs/hosts.md names each host's file.")], []
    except UnicodeDecodeError:
        return [fail("file", f"{file} is not in UTF-8", "Save it as UTF-8.")], []
    except (ValueError, RecursionError) as failure:
        return [fail("file", f"{file} is not valid {form}: {_where(failure)}", _SYNTAX)], []
    findings = syntax_faults or [ok("file", f"{file} is valid {form}")]
    findings += _file_faults(file, encoding)
    key_faults, entries = _entries(document, file, host)
    return findings + key_faults, entries


def as_table(value: Any) -> dict[str, Any]:
    """Empty for a value of any other kind."""
    return value if isinstance(value, dict) else {}


def _host_of(file: Path) -> HostApp | None:
    for host in table.HOSTS.values():
        if file.match(host.file):
            return host
    return table.CLAUDE_CODE if file.name == ".claude.json" else None


def _project_of(file: Path) -> Path | None:
    if file.parent.name in (".vscode", ".cursor", ".trae"):
        return file.parent.parent
    return file.parent if file.name == ".mcp.json" else None


def _file_faults(file: Path, encoding: str) -> Iterator[Diagnostic]:
    if encoding != "utf-8":
        fix = "If the host cannot read it, save it as UTF-8 without BOM."
        yield warn("file", "it is UTF-16 or has a byte order mark, which some hosts refuse", fix)
    packaged = table.packaged_claude_folder()
    if packaged and file == Path(os.environ.get("APPDATA", ""), "Claude", table.CLAUDE_DESKTOP.file):
        fix = f"Put the entry in {packaged / file.name}."
        yield fail("file", "Claude Desktop is installed as a package, which does not read this file", fix)


def _entries(document: dict[str, Any], file: Path, host: HostApp | None) -> tuple[list[Diagnostic], list[HostEntry]]:
    faults = []
    under_mcp = as_table(document.get("mcp"))  # as in VS Code's settings.json
    servers_by_key = {key: as_table(document.get(key)) or as_table(under_mcp.get(key)) for key in _KEYS}
    used_keys = [key for key in _KEYS if servers_by_key[key]]
    if host and used_keys and host.key not in used_keys:
        wrong = used_keys[0]
        faults.append(fail("file", f"this host does not read {wrong}", f"Rename {wrong} to {host.key}."))
    if not host and "servers" in used_keys:
        host = table.VSCODE
    entries = []
    for servers in servers_by_key.values():
        entries += [HostEntry(name, fields, host, _project_of(file)) for name, fields in servers.items()]
    for folder, project in as_table(document.get("projects")).items():
        servers = as_table(as_table(project).get("mcpServers"))
        entries += [HostEntry(f"{name} in {folder}", fields, host, Path(folder)) for name, fields in servers.items()]
    if not entries:
        key = host.key if host else "mcpServers (in VS Code, servers)"
        faults.append(fail("file", f"it has no servers by name under {key}", _PRINT_ONE))
    return faults, entries


def _parse(text: str, host: HostApp | None) -> tuple[dict[str, Any], list[Diagnostic]]:
    """Also gives the faults that do not stop the reading."""
    if host is table.CODEX:
        return tomllib.loads(text), []
    repeated_keys: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        counts = Counter(key for key, _ in pairs)
        repeated_keys.extend(key for key, count in counts.items() if count > 1)
        return dict(pairs)

    strict = _blank(_TRAILING_COMMA, _blank(_COMMENT, text))
    document = as_table(json.loads(strict, object_pairs_hook=note_repeats))
    is_vscode = host is table.VSCODE or (not host and ("servers" in document or "mcp" in document))
    faults = []
    if strict != text and not is_vscode:
        faults.append(_first_extension(text, strict))
    for key in dict.fromkeys(repeated_keys):
        faults.append(fail("file", f"{key} appears twice in one object, and only the last counts", "Merge the two."))
    return document, faults


def _first_extension(text: str, strict: str) -> Diagnostic:
    """The first place where the text goes beyond strict JSON."""
    first = next(index for index, character in enumerate(text) if character != strict[index])
    line = text.count("\n", 0, first) + 1
    what = "trailing comma" if text[first] == "," else "comment"
    return fail("file", f"not valid JSON: line {line} has a {what}", "Remove it: only VS Code allows it.")


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match outside a string, so that an error's line and column stay true."""
    return pattern.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)


def _where(failure: Exception) -> str:
    if isinstance(failure, json.JSONDecodeError):
        return f"{failure.msg.removesuffix(' at')} at line {failure.lineno}, column {failure.colno}"
    return str(failure)
