"""Makes the entry that has a host start this server, or reach one over HTTP."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sql_helper import settings
from sql_helper.cli.hosts import environment, install, table
from sql_helper.cli.hosts.table import NAME, PASSWORD, PASSWORD_COMMAND, TOKEN, TOKEN_VARIABLE, HostApp
from sql_helper.errors import Code, Error

_SAMPLE_URL = f"postgresql://USER:{PASSWORD}@HOST:5432/DATABASE"
_ANY_URL = "postgresql://localhost"
_SSH_AGENT_NOTE = (
    "If your SSH key is in an agent, name that with IdentityAgent in ~/.ssh/config: "
    "SSH_AUTH_SOCK may change at each login."
)
_NAMES_A_DATABASE = {"DB_URL", "PGHOST", "PGHOSTADDR", "PGDATABASE", "PGSERVICE", "PGUSER"}
_LOOPBACK = "localhost", "127.0.0.1", "::1"


@dataclass
class Entry:
    host: HostApp
    server: dict[str, Any]
    notes: list[str]
    """What its user has to know or do."""
    beside: dict[str, Any] = field(default_factory=dict)
    """Other top-level keys that it needs."""

    def text(self) -> str:
        if self.host is table.CODEX:
            return _toml(f"{self.host.key}.{NAME}", self.server)
        # Escaped to ASCII, it survives any console's code page on its way to the file.
        return json.dumps({self.host.key: {NAME: self.server}, **self.beside}, indent=2)


def local(host: HostApp, file: Path | None, *, demo: bool, show_secrets: bool) -> Entry:
    databases = settings.load(_ANY_URL if demo else None, file).databases
    words = install.command()
    if file:
        words += ["--config", str(file.expanduser().absolute())]
    if demo:
        words.append("--demo")
    env = {} if demo else _connection(databases[0], file, show_secrets)
    env |= environment.settings(show_secrets=show_secrets)
    if file:
        env |= environment.named_in(file, show_secrets=show_secrets)
    notes = list(_to_fill_in(env))
    if any(database.settings.ssh for database in databases):
        env |= environment.ssh_agent()
        notes.append(_SSH_AGENT_NOTE)
    caps = [database.settings.max_reply_bytes for database in databases]
    if host.reply_bytes and max(caps) > host.reply_bytes:
        cap = min(*caps, host.reply_bytes)
        env[settings.variable("max_reply_bytes")] = str(cap)
        notes.append(f"Replies are capped at {cap} bytes, so that this host does not cut them.")
    server = _command_entry(host, words, env)
    if host is table.CODEX:
        server["startup_timeout_sec"] = 60  # its own 30 s is too little for uvx to build
    return Entry(host, server, notes)


def with_sign_in(host: HostApp, url: str) -> Entry:
    """It has the URL alone: the server tells the host where to sign in."""
    entry = _remote(host, url)
    entry.notes.append(host.sign_in)
    return entry


def with_token(host: HostApp, url: str, *, show_secrets: bool) -> Entry:
    entry = _remote(host, url)
    token = os.environ.get(TOKEN_VARIABLE) if show_secrets else None
    bearer = f"Bearer {token or host.token}"
    if host is table.CLAUDE_DESKTOP:
        # The header's value is in env because, on Windows, this host splits an argument at a space.
        entry.server["args"] += ["--header", "Authorization:${AUTHORIZATION}"]
        entry.server["env"] = {"AUTHORIZATION": bearer} | entry.server["env"]
    elif host is not table.CODEX:
        entry.server["headers"] = {"Authorization": bearer}
    elif token:
        entry.server["http_headers"] = {"Authorization": bearer}
    else:
        entry.server["bearer_token_env_var"] = TOKEN_VARIABLE
    if not token:
        _say_where_the_token_goes(entry)
    return entry


def _say_where_the_token_goes(entry: Entry) -> None:
    host = entry.host
    if host is table.VSCODE:
        asked = {"type": "promptString", "id": f"{NAME}-token", "description": f"{NAME}'s token", "password": True}
        entry.beside["inputs"] = [asked]
        entry.notes.append("VS Code asks for the server's token at the first start, and keeps it.")
    elif host.token == TOKEN and host is not table.CODEX:
        entry.notes.append(f"Replace {TOKEN} with the server's token, or set {TOKEN_VARIABLE} and add --show-secrets.")
    else:
        entry.notes.append(f"Set {TOKEN_VARIABLE} to the server's token in the environment that the host starts in.")
    entry.notes.append("If people sign in to that server with their own accounts, add --sign-in instead.")


def _connection(first: settings.DatabaseConfig, file: Path | None, show_secrets: bool) -> dict[str, str]:
    env = environment.connection(with_url=first.name == "default", show_secrets=show_secrets)
    if file or env.keys() & _NAMES_A_DATABASE:
        return env
    return {"DB_URL": _SAMPLE_URL} | env


def _remote(host: HostApp, url: str) -> Entry:
    url = _endpoint(url)
    parts = urlsplit(url)
    is_sse = parts.path.rstrip("/").endswith("/sse")
    is_in_clear = parts.scheme == "http" and parts.hostname not in _LOOPBACK
    entry = Entry(host, {"url": url}, [])
    if is_in_clear:
        entry.notes.append("Without https, the token crosses the network in clear.")
    if host is table.CLAUDE_DESKTOP:
        words = [shutil.which("npx") or "npx", "-y", "mcp-remote", url]
        if is_in_clear:
            words.append("--allow-http")
        entry.server = _command_entry(host, words, {})
        entry.notes.append("This file takes no URL, so the entry runs the mcp-remote bridge, which needs Node.js.")
    elif host is table.CODEX and is_sse:
        raise Error(Code.INVALID_ARGUMENT, "Codex cannot use /sse", next_step="Give the server's /mcp address.")
    elif host.names_transport:
        entry.server = {"type": "sse" if is_sse else "http", "url": url}
    if host in (table.CODEX, table.VSCODE):
        cap = f"{settings.variable('max_reply_bytes')}={host.reply_bytes}"
        entry.notes.append(f"Run the server with {cap}, so that this host does not cut replies.")
    return entry


def _command_entry(host: HostApp, words: list[str], env: dict[str, str]) -> dict[str, Any]:
    if table.splits_at_spaces(host) and " " in words[0]:
        shell = [os.environ.get("COMSPEC", "cmd"), "/c", "call"] if sys.platform == "win32" else ["/usr/bin/env"]
        words = shell + words
    kind = {"type": "stdio"} if host.names_transport else {}
    return {**kind, "command": words[0], "args": words[1:], "env": env | {"PATH": install.search_path()}}


def _to_fill_in(env: dict[str, str]) -> Iterator[str]:
    for name, value in env.items():
        stand_ins = [text for text in (PASSWORD, PASSWORD_COMMAND) if text in value]
        if value == _SAMPLE_URL:
            yield "No database is set here: replace the value of DB_URL with the URL of yours."
        elif stand_ins:
            escaped = " (with any @ or % as %40 or %25)" if name == "DB_URL" else ""
            yield f"Replace {stand_ins[0]} in {name} with the real one{escaped}, or add --show-secrets."


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        advice = "Write it as https://host/mcp. A database's URL goes in DB_URL."
        raise Error(Code.INVALID_ARGUMENT, "--url takes the address of a server run with --http", next_step=advice)
    if "@" in url or parts.query or parts.fragment:
        advice = f"Give the address alone. The token goes in a header, from {TOKEN_VARIABLE}."
        raise Error(Code.INVALID_ARGUMENT, "--url may hold no login, token or query", next_step=advice)
    if not parts.path.strip("/"):
        parts = parts._replace(path="/mcp")
    return parts.geturl()


def _toml(name: str, values: dict[str, Any]) -> str:
    lines = [f"[{name}]"]
    inner_tables = []
    for key, value in values.items():
        if isinstance(value, dict):
            inner_tables.append(_toml(f"{name}.{key}", value))
        else:
            # JSON's strings, numbers and arrays are TOML's too, but for the way it escapes what is not ASCII.
            lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return "\n\n".join([_escaped_for_toml("\n".join(lines)), *inner_tables])


def _escaped_for_toml(text: str) -> str:
    return "".join(letter if letter.isascii() else f"\\U{ord(letter):08X}" for letter in text)
