"""The settings in force in this shell, as a host must pass them on: paths absolute, and secrets only if asked."""

import os
from pathlib import Path
from urllib.parse import quote, urlencode

from sql_helper.cli.hosts.table import PASSWORD, PASSWORD_COMMAND
from sql_helper.dsn import options, syntax
from sql_helper.dsn.target import SESSION_VARIABLES, TLS_FILES
from sql_helper.settings import PREFIX, url_from_environment, variable
from sql_helper.settings_file import variables_in

_FILE_OPTIONS = *TLS_FILES, "passfile"
_PATH_VARIABLES = {
    *(options.VARIABLES[option] for option in _FILE_OPTIONS),
    *("PGSERVICEFILE", "PGSYSCONFDIR", variable("log_file"), variable("export_dir"), variable("notes_dir")),
}
_LIBPQ_VARIABLES = {*options.VARIABLES.values(), "PGSERVICEFILE", "PGSYSCONFDIR", *SESSION_VARIABLES}
_STAND_INS = {"PGPASSWORD": PASSWORD, "PGSSLPASSWORD": PASSWORD, variable("password_command"): PASSWORD_COMMAND}


def connection(*, with_url: bool, show_secrets: bool) -> dict[str, str]:
    url = url_from_environment() if with_url else None
    found = {"DB_URL": _portable_url(url, show_secrets)} if url else {}
    return found | _values_of([name for name in os.environ if name in _LIBPQ_VARIABLES], show_secrets)


def settings(*, show_secrets: bool) -> dict[str, str]:
    ours = [name for name in os.environ if name.upper().startswith(PREFIX)]
    for_http = variable("http_"), variable("oauth_")
    return _values_of([name for name in ours if not name.upper().startswith(for_http)], show_secrets)


def ssh_agent() -> dict[str, str]:
    return _values_of([name for name in os.environ if name == "SSH_AUTH_SOCK"], show_secrets=True)


def named_in(file: Path, *, show_secrets: bool) -> dict[str, str]:
    """The variables that a TOML file uses. Any of them could be a secret."""
    names = variables_in(file)
    if show_secrets:
        return {name: os.environ.get(name, PASSWORD) for name in names}
    return dict.fromkeys(names, PASSWORD)


def _values_of(names: list[str], show_secrets: bool) -> dict[str, str]:
    values = {name.upper(): os.environ[name] for name in sorted(names) if os.environ[name]}
    for name, value in values.items():
        if name in _PATH_VARIABLES:
            values[name] = _absolute(value)
        elif name in _STAND_INS and not show_secrets:
            values[name] = _STAND_INS[name]
    return values


def _absolute(path: str) -> str:
    return path if path in ("", "system") else str(Path(path).expanduser().absolute())


def _portable_url(text: str, show_secrets: bool) -> str:
    """Written anew from its parts, since a password may stand in the text in many forms."""
    given = {key.lower(): value for key, value in syntax.pairs(text)}
    parts = dict(given)
    for key, value in given.items():
        if key in _FILE_OPTIONS:
            parts[key] = _absolute(value)
        elif "password" in key and value and not show_secrets:
            parts[key] = PASSWORD
    return text if parts == given else _url_of(parts)


def _url_of(parts: dict[str, str]) -> str:
    left = dict(parts)

    def take(key: str, before: str = "") -> str:
        value = left.pop(key, "")
        if not value:
            return ""
        return before + (value if value == PASSWORD else quote(value, safe=""))

    url = "postgresql://"
    login = take("user") + take("password", ":")
    if login:
        url += f"{login}@"
    # Sockets, IPv6 addresses and lists of hosts stay among the options, where they need no special form.
    address = left.get("host", "") + left.get("port", "")
    if "host" in left and not any(mark in address for mark in "/:,"):
        url += take("host") + take("port", ":")
    url += "/" + take("dbname")
    if left:
        url += "?" + urlencode(left, safe="/:,<>", quote_via=quote)
    return url
