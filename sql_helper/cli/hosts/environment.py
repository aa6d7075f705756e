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
    return found | _carried([name for name in os.environ if name in _LIBPQ_VARIABLES], show_secrets)


def settings(*, show_secrets: bool) -> dict[str, str]:
    ours = [name for name in os.environ if name.upper().startswith(PREFIX)]
    for_http = variable("http_"), variable("oauth_")
    return _carried([name for name in ours if not name.upper().startswith(for_http)], show_secrets)


def ssh_agent() -> dict[str, str]:
    return _carried([name for name in os.environ if name == "SSH_AUTH_SOCK"], show_secrets=True)


def named_in(file: Path, *, show_secrets: bool) -> dict[str, str]:
    """The variables that a TOML file uses. Any of them could be a secret."""
    return {name: os.environ.get(name, PASSWORD) if show_secrets else PASSWORD for name in variables_in(file)}


def _carried(names: list[str], show_secrets: bool) -> dict[str, str]:
    values = {name.upper(): os.environ[name] for name in sorted(names) if os.environ[name]}
    values |= {name: _absolute(values[name]) for name in _PATH_VARIABLES & values.keys()}
    return values if show_secrets else {name: _STAND_INS.get(name, value) for name, value in values.items()}


def _absolute(path: str) -> str:
    return path if path in ("", "system") else str(Path(path).expanduser().absolute())


def _portable_url(text: str, show_secrets: bool) -> str:
    """Written anew from its parts, since a password may stand in the text in many forms."""
    given = {key.lower(): value for key, value in syntax.pairs(text)}
    parts = given | {key: _absolute(given[key]) for key in _FILE_OPTIONS if key in given}
    if not show_secrets:
        parts |= {key: PASSWORD for key, value in given.items() if "password" in key and value}
    if parts == given:
        return text

    def take(key: str, before: str = "") -> str:
        value = parts.pop(key, "")
        return before + (value if value == PASSWORD else quote(value, safe="")) if value else ""

    login = take("user") + take("password", ":")
    # Sockets, IPv6 addresses and lists of hosts stay among the options, where they need no special form.
    plain = not set(parts.get("host", "/") + parts.get("port", "")) & set("/:,")
    address = take("host") + take("port", ":") if plain else ""
    url = f"postgresql://{login}{'@' if login else ''}{address}/{take('dbname')}"
    return f"{url}?{urlencode(parts, safe='/:,<>', quote_via=quote)}" if parts else url
