"""The servers that are compared: how each is installed, started and asked for rows."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import sql_helper
from benchmarks import formats, npm
from benchmarks.client import Client, Reply

OURS = "sql-helper"
HTTP = "sql-helper over HTTP"
POOLED = "Through PgBouncer"

# Nothing else is passed on: a stray DSN or PG* variable could point a server at a real database.
_INHERITED = ("PATH", "HOME", "TMPDIR", "SYSTEMROOT", "TEMP", "USERPROFILE")


@dataclass(frozen=True)
class Server:
    name: str
    version: str
    command: Sequence[str]
    read_tool: str
    parse_rows: Callable[[list[str]], list[formats.Row]]
    env: Mapping[str, str] = field(default_factory=dict)
    read_options: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `read_tool` besides `sql`."""

    def read(self, client: Client, sql: str) -> Reply:
        return client.call(self.read_tool, {"sql": sql, **self.read_options})

    def client(self, folder: Path) -> Client:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return Client(self.name, self.command, {**inherited, **self.env}, folder)


def prepare(url: str, node: npm.Node, cache: Path, folder: Path) -> list[Server]:
    """Ours, then the peers, installed if need be. Their configuration files go in `folder`."""
    return [_ours(url), _dbhub(url, node, cache, folder), _toolbox(url, cache), _reference(url, node, cache)]


def _ours(url: str) -> Server:
    # The peers send every row in one reply, so ours has to as well.
    return Server(
        OURS,
        sql_helper.__version__,
        [sys.executable, "-m", "sql_helper"],
        "run_read_query",
        formats.copy_text,
        env={"DB_URL": url, "SQL_HELPER_MAX_REPLY_BYTES": "16000000"},
        read_options={"max_rows": 10_000},
    )


def _dbhub(url: str, node: npm.Node, cache: Path, folder: Path) -> Server:
    version = "2.1.0"
    script = npm.install("@bytebase/dbhub", version, cache) / "dist" / "index.js"
    config = Path(tempfile.mkdtemp(dir=folder), "dbhub.toml")
    config.write_text(
        f'[[sources]]\nid = "main"\ndsn = "{url}"\n\n'
        '[[tools]]\nname = "execute_sql"\nsource = "main"\nreadonly = true\n\n'
        '[[tools]]\nname = "search_objects"\nsource = "main"\n'
    )
    command = [node.path, str(script), "--transport", "stdio", "--config", str(config)]
    return Server("DBHub", version, command, "execute_sql", formats.json_envelope)


def _toolbox(url: str, cache: Path) -> Server:
    version = "1.12.0"
    processor = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
    package = npm.install(f"@toolbox-sdk/server-{sys.platform}-{processor}", version, cache)
    command = [str(package / "bin" / "toolbox"), "--prebuilt", "postgres", "--stdio", "--disable-version-check"]
    parts = urlsplit(url)
    env = {
        "POSTGRES_HOST": parts.hostname,
        "POSTGRES_PORT": str(parts.port),
        "POSTGRES_DATABASE": parts.path.removeprefix("/"),
        "POSTGRES_USER": parts.username,
        "POSTGRES_PASSWORD": unquote(parts.password),
    }
    return Server("MCP Toolbox", version, command, "execute_sql", formats.json_block_per_row, env)


def _reference(url: str, node: npm.Node, cache: Path) -> Server:
    version = "0.6.2"
    script = npm.install("@modelcontextprotocol/server-postgres", version, cache) / "dist" / "index.js"
    return Server("Reference", version, [node.path, str(script), url], "query", formats.json_array)
