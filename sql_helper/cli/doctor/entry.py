"""The faults that show in an entry without starting it. Of its values, only a program's name is ever quoted."""

import re
from collections.abc import Iterator
from typing import Any

from sql_helper.cli.doctor import command_line
from sql_helper.cli.doctor.diagnostic import Diagnostic, fail, warn
from sql_helper.cli.doctor.host_file import Listed
from sql_helper.cli.hosts import table
from sql_helper.settings import PREFIX, unknown_variables

_TOKEN_IN_URL = re.compile(r"^\w+://[^/]*@|[?&#][\w-]*(?:token|key|secret|auth|bearer|password)[\w-]*=", re.IGNORECASE)
_STAND_INS = table.PASSWORD, table.PASSWORD_COMMAND, table.TOKEN, "/absolute/path/to/", "USER:PASSWORD@"
_HEADER_KEYS = "headers", "http_headers", "env_http_headers"
_REMOTE_ENTRY = "`sql-helper config HOST --url URL` prints the entry in this host's form."

BARE_NAME = fail(
    "command",
    "a bare `uvx sql-helper`, or the like, fetches someone else's package of that name and hands it your settings",
    "Use `uvx --from PATH_OR_GIT_URL sql-helper`. If this entry has ever run, change the database's password.",
)


def words(fields: dict[str, Any]) -> list[str]:
    args = fields.get("args")
    listed = args.split() if isinstance(args, str) else args if isinstance(args, list) else []
    return command_line.words_of(map(str, [fields.get("command", ""), *listed]))


def section(fields: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := fields.get(key), dict) else {}


def url(fields: dict[str, Any]) -> str | None:
    given = fields.get("url") or fields.get("serverUrl")
    return str(given) if given else command_line.bridged_url(words(fields))


def is_ours(entry: Listed) -> bool:
    fields = entry.fields if isinstance(entry.fields, dict) else {}
    return bool(
        re.search(r"sql[-_ ]?helper", entry.name.partition(" in ")[0], re.IGNORECASE)
        or command_line.runs_ours(words(fields))
        or any(name.startswith(PREFIX) for name in section(fields, "env"))
    )


def form_faults(entry: Listed) -> Iterator[Diagnostic]:
    """Those that any server's entry can have."""
    fields = entry.fields
    if not isinstance(fields, dict) or not (
        url(fields) or (isinstance(fields.get("command"), str) and fields["command"])
    ):
        yield fail("entry", "it needs a command, as a string, or a url", "`sql-helper config HOST` prints one.")
        return
    args = fields.get("args", [])
    separate = 'Write a list with one string for each word, as in ["--config", "FILE"].'
    if not isinstance(args, list):
        yield fail("args", "it is one string, not a list" if isinstance(args, str) else "it is not a list", separate)
    elif not all(isinstance(word, str) for word in args):
        yield fail("args", "an item is not a string", "Put each in quotes.")
    elif any(re.match(r"--?[\w-]+\s+\S", word) for word in args):
        yield fail("args", "an option and its value are in one string", separate)
    if not isinstance(fields.get("env", {}), dict):
        yield fail("env", "it is not an object", 'Write it as {"NAME": "value"}.')
    for name, value in section(fields, "env").items():
        if not isinstance(value, str):
            kind = "a number, " if type(value) in (int, float) else ""
            yield fail("env", f"{name} is {kind}not a string", "Put its value in quotes.")
    if _TOKEN_IN_URL.search(url(fields) or ""):
        fix = f"Send it in an Authorization header, and change it, as URLs end up in logs. {_REMOTE_ENTRY}"
        yield fail("url", "it holds a token or a login", fix)
    if command_line.fetches_by_name(words(fields)):
        yield BARE_NAME


def own_faults(entry: Listed) -> Iterator[Diagnostic]:
    """Those that matter for this server."""
    fields = entry.fields
    env = section(fields, "env")
    if fields.get("disabled") is True or fields.get("enabled") is False:
        yield warn("entry", "it is turned off", "Remove its `disabled` or `enabled` key.")
    values = {"command or args": words(fields), **env, **{key: fields.get(key) for key in _HEADER_KEYS}}
    for name, value in values.items():
        if any(stand_in in str(value) for stand_in in _STAND_INS):
            yield fail("entry", f"{name} still holds a placeholder", "Put the real value in its place.")
    for fault, advice in unknown_variables(env):
        yield fail("env", fault, advice)
    if "command" not in fields:
        yield from _remote_faults(entry)
        return
    if env and "PATH" not in map(str.upper, env):
        fix = "Add PATH to env, with the value that it has in your terminal."
        yield fail("env", "it has no PATH, and a host passes on a short one or none", fix)
    if "--http" in words(fields):
        yield fail("args", "with --http the server does not answer on stdio", f"Remove it. {_REMOTE_ENTRY}")
    if table.splits_at_spaces(entry.host) and " " in str(fields["command"]):
        yield fail("command", "this host splits it at its spaces", "`sql-helper config HOST` prints one that has none.")


def _remote_faults(entry: Listed) -> Iterator[Diagnostic]:
    fields, codex = entry.fields, entry.host is table.CODEX
    if entry.host is table.CLAUDE_DESKTOP:
        yield fail("url", "Claude Desktop's file takes only commands", _REMOTE_ENTRY)
    if entry.host is table.CLAUDE_CODE and "type" not in fields:
        yield fail("entry", "Claude Code needs a type beside a url", 'Add "type": "http".')
    address = url(fields) or ""
    if not re.match(r"https?://|\$\{", address, re.IGNORECASE):
        yield fail("url", "it is not an http:// or https:// address", "A database's URL goes in env, as DB_URL.")
    elif not re.search(r"/(mcp|sse)/?($|[?#])|\}$", address):
        yield warn("url", "it does not end in /mcp or /sse", "Add /mcp, unless a proxy does.")
    headers = [name.lower() for key in (_HEADER_KEYS[1:] if codex else ["headers"]) for name in section(fields, key)]
    if "authorization" not in headers and not (codex and "bearer_token_env_var" in fields):
        text = "it sends no Authorization header, so the server will answer 401 unless it has sign-in"
        yield warn("entry", text, f"None is needed if it has. Otherwise, {_REMOTE_ENTRY}")
