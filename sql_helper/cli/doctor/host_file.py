"""Reads a host's file into its entries."""

import json
import os
import re
import tomllib
from collections import Counter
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
class Listed:
    name: str
    fields: Any
    host: HostApp | None
    project: Path | None


def read(file: Path) -> tuple[list[Diagnostic], list[Listed]]:
    host = table.CLAUDE_CODE if file.name == ".claude.json" else None
    host = next((known for known in table.HOSTS.values() if file.match(known.file)), host)
    form = "TOML" if host is table.CODEX else "JSON"
    findings: list[Diagnostic] = []
    try:
        data = file.read_bytes()
        text = data.decode(encoding := json.detect_encoding(data))
        if not text.strip():
            return [fail("file", f"{file} is empty", _PRINT_ONE)], []
        if text.lstrip().startswith("```"):
            return [fail("file", f"{file} is not valid {form}: it has a Markdown fence", "Remove the ``` lines.")], []
        document = tomllib.loads(text) if host is table.CODEX else _json(text, host, findings)
    except OSError as failure:
        return [fail("file", f"cannot read {file}: {failure.strerror}", "docs/hosts.md names each host's file.")], []
    except UnicodeDecodeError:
        return [fail("file", f"{file} is not in UTF-8", "Save it as UTF-8.")], []
    except (ValueError, RecursionError) as failure:
        return [fail("file", f"{file} is not valid {form}: {_where(failure)}", _SYNTAX)], []
    findings = findings or [ok("file", f"{file} is valid {form}")]
    if encoding != "utf-8":
        fix = "If the host cannot read it, save it as UTF-8 without BOM."
        findings.append(warn("file", "it is UTF-16 or has a byte order mark, which some hosts refuse", fix))
    packaged = table.packaged_claude_folder()
    if packaged and file == Path(os.environ.get("APPDATA", ""), "Claude", table.CLAUDE_DESKTOP.file):
        fix = f"Put the entry in {packaged / file.name}."
        findings.append(fail("file", "Claude Desktop is installed as a package, which does not read this file", fix))

    top = _table(document)
    # VS Code's settings.json has them under "mcp".
    groups = {key: _table(top.get(key)) or _table(_table(top.get("mcp")).get(key)) for key in _KEYS}
    if host and not groups[host.key] and (wrong := next((key for key in _KEYS if groups[key]), None)):
        findings.append(fail("file", f"this host does not read {wrong}", f"Rename {wrong} to {host.key}."))
    host = host or (table.VSCODE if groups["servers"] else None)
    project = file.parent if file.name == ".mcp.json" else None
    project = file.parent.parent if file.parent.name in (".vscode", ".cursor", ".trae") else project
    listed = [Listed(name, fields, host, project) for group in groups.values() for name, fields in group.items()]
    for folder, own in _table(top.get("projects")).items():
        servers = _table(_table(own).get("mcpServers"))
        listed += [Listed(f"{name} in {folder}", fields, host, Path(folder)) for name, fields in servers.items()]
    if not listed:
        key = host.key if host else "mcpServers (in VS Code, servers)"
        findings.append(fail("file", f"it has no servers by name under {key}", _PRINT_ONE))
    return findings, listed


def _json(text: str, host: HostApp | None, findings: list[Diagnostic]) -> Any:
    repeated: dict[str, None] = {}

    def note_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        repeated.update({key: None for key, count in Counter(key for key, _ in pairs).items() if count > 1})
        return dict(pairs)

    plain = _blank(_TRAILING_COMMA, _blank(_COMMENT, text))
    document = json.loads(plain, object_pairs_hook=note_repeats)
    if plain != text and not (host is table.VSCODE or (not host and _table(document).keys() & {"servers", "mcp"})):
        first = next(index for index, character in enumerate(text) if character != plain[index])
        line, fault = text.count("\n", 0, first) + 1, "trailing comma" if text[first] == "," else "comment"
        findings.append(
            fail("file", f"not valid JSON: line {line} has a {fault}", "Remove it: only VS Code allows it.")
        )
    for key in repeated:
        findings.append(fail("file", f"{key} appears twice in one object, and only the last counts", "Merge the two."))
    return document


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match outside a string, so that an error's line and column stay true."""
    return pattern.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)


def _where(failure: Exception) -> str:
    if isinstance(failure, json.JSONDecodeError):
        return f"{failure.msg.removesuffix(' at')} at line {failure.lineno}, column {failure.colno}"
    return str(failure)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
