"""How the hosts differ."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

NAME = "sql-helper"
TOKEN_VARIABLE = "SQL_HELPER_HTTP_TOKEN"
ISSUER_VARIABLE = "SQL_HELPER_OAUTH_ISSUER"
# What stands where a secret was left out.
PASSWORD = "<password>"
PASSWORD_COMMAND = "<password command>"
TOKEN = "<token>"


@dataclass(frozen=True)
class HostApp:
    place: str
    """Where an entry goes."""
    file: str
    """How the path of the host's file ends."""
    key: str = "mcpServers"
    names_transport: bool = False
    reply_bytes: int | None = None
    """The most that the host passes on whole, where that is known."""
    token: str = TOKEN
    """How a header refers to a token that is kept outside the file."""
    sign_in: str = "If it can sign in, it opens the provider's page when it first connects."
    """How its user starts to sign in."""


def packaged_claude_folder() -> Path | None:
    """Installed as a Windows package, Claude Desktop reads this in place of %APPDATA%\\Claude."""
    local = os.environ.get("LOCALAPPDATA")
    packages = sorted(Path(local, "Packages").glob("Claude_*")) if local else []
    return packages[0] / "LocalCache" / "Roaming" / "Claude" if packages else None


def _claude_desktop_place() -> str:
    usual = "~/Library/Application Support/Claude on macOS or %APPDATA%\\Claude on Windows"
    return f"claude_desktop_config.json, in {packaged_claude_folder() or usual}"


CLAUDE_DESKTOP = HostApp(_claude_desktop_place(), "claude_desktop_config.json")
CLAUDE_CODE = HostApp(
    ".mcp.json in the project, or ~/.claude.json for all projects",
    ".mcp.json",
    names_transport=True,
    reply_bytes=24000,  # its limit is 25,000 tokens, and a token is at least a byte
    token=f"${{{TOKEN_VARIABLE}}}",
    sign_in="To sign in, run /mcp in Claude Code and pick this server.",
)
CURSOR = HostApp(
    ".cursor/mcp.json in the project, or ~/.cursor/mcp.json for all projects",
    ".cursor/mcp.json",
    token=f"${{env:{TOKEN_VARIABLE}}}",
)
VSCODE = HostApp(
    '.vscode/mcp.json in the project, or the file that "MCP: Open User Configuration" opens',
    ".vscode/mcp.json",
    key="servers",
    names_transport=True,
    reply_bytes=8000,  # it puts a result over 8,192 bytes in a file, and shows the model only a notice
    token=f"${{input:{NAME}-token}}",
)
CODEX = HostApp(
    "~/.codex/config.toml",
    "*.toml",
    key="mcp_servers",
    reply_bytes=9000,  # some versions cut the middle out of a reply over 10 KB
    sign_in=f"To sign in, run `codex mcp login {NAME}`.",
)
TRAE = HostApp("Settings > MCP > Add, or .trae/mcp.json in a project that has project MCP turned on", ".trae/mcp.json")

HOSTS = {
    "claude-desktop": CLAUDE_DESKTOP,
    "claude-code": CLAUDE_CODE,
    "cursor": CURSOR,
    "vscode": VSCODE,
    "codex": CODEX,
    "trae": TRAE,
}


def splits_at_spaces(host: HostApp | None) -> bool:
    """Whether it cannot start a `command` that has one, such as any under Program Files."""
    return host is TRAE or (host is CLAUDE_DESKTOP and sys.platform == "win32")
