"""The faults that show in an entry without starting it. Of its values, only a program's name is ever quoted."""

import re
from collections.abc import Iterator
from typing import Any

from sql_helper.cli.doctor import command_line
from sql_helper.cli.doctor.diagnostic import Diagnostic, fail, warn
from sql_helper.cli.doctor.host_file import HostEntry, as_table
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
    if isinstance(args, str):
        args = args.split()
    elif not isinstance(args, list):
        args = []
    return command_line.words_of(map(str, [fields.get("command", ""), *args]))


def section(fields: dict[str, Any], key: str) -> dict[str, Any]:
    return as_table(fields.get(key))


def url(fields: dict[str, Any]) -> str | None:
    given = fields.get("url") or fields.get("serverUrl")
    return str(given) if given else command_line.bridged_url(words(fields))


def is_ours(entry: HostEntry) -> bool:
    fields = as_table(entry.fields)
    return bool(
        re.search(r"sql[-_ ]?helper", entry.name.partition(" in ")[0], re.IGNORECASE)
        or command_line.runs_ours(words(fields))
        or any(name.startswith(PREFIX) for name in section(fields, "env"))
    )


def form_faults(entry: HostEntry) -> Iterator[Diagnostic]:
    """Those that any server's entry can have."""
    fields = as_table(entry.fields)
    command = fields.get("command")
    has_command = isinstance(command, str) and command != ""
    if not has_command and not url(fields):
        yield fail("entry", "it needs a command, as a string, or a url", "`sql-helper config HOST` prints one.")
        return
    yield from _args_faults(fields.get("args", []))
    yield from _env_faults(fields.get("env", {}))
    if _TOKEN_IN_URL.search(url(fields) or ""):
        fix = f"Send it in an Authorization header, and change it, as URLs end up in logs. {_REMOTE_ENTRY}"
        yield fail("url", "it holds a token or a login", fix)
    if command_line.fetches_by_name(words(fields)):
        yield BARE_NAME


def _args_faults(args: object) -> Iterator[Diagnostic]:
    separate = 'Write a list with one string for each word, as in ["--config", "FILE"].'
    if isinstance(args, str):
        yield fail("args", "it is one string, not a list", separate)
    elif not isinstance(args, list):
        yield fail("args", "it is not a list", separate)
    elif not all(isinstance(word, str) for word in args):
        yield fail("args", "an item is not a string", "Put each in quotes.")
    elif any(re.match(r"--?[\w-]+\s+\S", word) for word in args):
        yield fail("args", "an option and its value are in one string", separate)


def _env_faults(env: object) -> Iterator[Diagnostic]:
    if not isinstance(env, dict):
        yield fail("env", "it is not an object", 'Write it as {"NAME": "value"}.')
        return
    for name, value in env.items():
        if not isinstance(value, str):
            kind = "a number, " if type(value) in (int, float) else ""
            yield fail("env", f"{name} is {kind}not a string", "Put its value in quotes.")


def own_faults(entry: HostEntry) -> Iterator[Diagnostic]:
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


def _remote_faults(entry: HostEntry) -> Iterator[Diagnostic]:
    fields = entry.fields
    if entry.host is table.CLAUDE_DESKTOP:
        yield fail("url", "Claude Desktop's file takes only commands", _REMOTE_ENTRY)
    if entry.host is table.CLAUDE_CODE and "type" not in fields:
        yield fail("entry", "Claude Code needs a type beside a url", 'Add "type": "http".')
    address = url(fields) or ""
    if not re.match(r"https?://|\$\{", address, re.IGNORECASE):
        yield fail("url", "it is not an http:// or https:// address", "A database's URL goes in env, as DB_URL.")
    elif not re.search(r"/(mcp|sse)/?($|[?#])|\}$", address):
        yield warn("url", "it does not end in /mcp or /sse", "Add /mcp, unless a proxy does.")
    if not _sends_a_token(entry):
        text = "it sends no Authorization header, so the server will answer 401 unless it has sign-in"
        yield warn("entry", text, f"None is needed if it has. Otherwise, {_REMOTE_ENTRY}")


def _sends_a_token(entry: HostEntry) -> bool:
    fields = entry.fields
    if entry.host is not table.CODEX:
        headers = section(fields, "headers")
    elif "bearer_token_env_var" in fields:
        return True
    else:
        headers = section(fields, "http_headers") | section(fields, "env_http_headers")
    return "authorization" in map(str.lower, headers)
