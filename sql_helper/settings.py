"""Settings: flags, then the environment, then a TOML file."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, TypeAdapter, ValidationError
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from sql_helper import dsn, settings_file
from sql_helper.dsn import syntax, variables
from sql_helper.settings_file import invalid_setting
from sql_helper.text.near import did_you_mean

PREFIX = "SQL_HELPER_"
_WHOLE_SERVER = (
    *("log_level", "log_file", "http_token", "http_hosts", "http_origins"),
    *("oauth_issuer", "oauth_audience", "oauth_claim", "oauth_scopes"),
)
_PATHS = "log_file", "export_dir", "notes_dir"
_SWITCHES = {"on": "on", "true": "on", "1": "on", "off": "off", "false": "off", "0": "off"}
_WRITE_LEVELS = "off", "rows", "all"
_URL_VARIABLES = "DB_URL", "DATABASE_URL"
# Any one of these shows that libpq's variables are meant to say where to connect.
_LIBPQ_TARGET = "PGDATABASE", "PGSERVICE", "PGUSER"


def _split(value: object) -> object:
    """Takes an array, or text with commas. A variable may hold the array as the TOML file has it."""
    if isinstance(value, str):
        value = _items_in(value)
    if not isinstance(value, list):
        return value
    items = [_trim(item) for item in value]
    return [item for item in items if item != ""]


def _items_in(text: str) -> list[object]:
    with suppress(ValueError):
        array = json.loads(text)
        if isinstance(array, list):
            return array
    return list(text.split(","))


def _trim(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _fold(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _switch_or_folder(value: object) -> str:
    word = str(value).strip()
    if word.lower() in _SWITCHES:
        return _SWITCHES[word.lower()]
    if not Path(word).expanduser().is_dir():
        raise ValueError("it must be on, off, or the absolute path of a folder that holds the model")
    return str(Path(word).expanduser().absolute())


def _jump_host(value: object) -> dsn.JumpHost | None:
    return dsn.JumpHost.parse(str(value)) if value else None


def _scopes(entries: tuple[str, ...]) -> tuple[str, ...]:
    """OAuth itself separates them by spaces."""
    scopes = tuple(" ".join(entries).split())
    if not all(re.fullmatch(r"[!#-\[\]-~]+", scope) for scope in scopes):
        raise ValueError("a scope is in ASCII, with no quote or backslash")
    return scopes


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
Trimmed = Annotated[str, BeforeValidator(_trim)]
Word = BeforeValidator(_fold)
# PostgreSQL counts its timeouts in 32-bit milliseconds, and takes 0 for "none".
Timeout = Annotated[float, Field(ge=0.001, le=2_000_000)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    writes: Annotated[Literal["off", "rows", "all"], Word] = "off"
    confirm: Annotated[Literal["destructive", "always", "off"], Word] = "destructive"
    max_affected_rows: int = Field(100_000, ge=0)
    max_reply_bytes: int = Field(24000, ge=1000, le=64_000_000)
    wait_seconds: float = Field(20, ge=0, le=3600)
    query_timeout_seconds: Timeout = 120
    long_query_timeout_seconds: Timeout = 1800
    lock_timeout_seconds: Timeout = 10
    max_connections: int = Field(8, ge=1, le=1000)
    allow_functions: Names = ()
    allow_settings: Names = ()
    ssh: Annotated[dsn.JumpHost | None, NoDecode, BeforeValidator(_jump_host)] = None
    password_command: Annotated[tuple[str, ...], NoDecode, BeforeValidator(settings_file.split_command)] = Field(
        (), repr=False
    )
    export_dir: Path | None = None
    notes_dir: Path | None = None
    semantic_search: Annotated[str, BeforeValidator(_switch_or_folder)] = "off"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Word] = "warning"
    log_file: Path | None = None
    http_token: Annotated[SecretStr | None, BeforeValidator(_trim)] = None
    http_hosts: Names = ()
    http_origins: Names = ()
    oauth_issuer: Trimmed = ""
    oauth_audience: Names = ()
    oauth_claim: Trimmed = Field("groups", min_length=1)
    oauth_allow: Names = ()
    oauth_scopes: Annotated[Names, AfterValidator(_scopes)] = ()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The file's values are given as arguments, and the environment wins over them."""
        return env_settings, init_settings


@dataclass(frozen=True)
class DatabaseConfig:
    name: str
    description: str
    target: dsn.Target
    settings: Settings
    others: tuple[str, ...] = ()
    """The names of the databases that are served beside it."""


@dataclass(frozen=True)
class Config:
    settings: Settings
    databases: list[DatabaseConfig]
    """At least one. A read that names none goes to the first."""


def variable(field: str) -> str:
    """The environment variable for a field of `Settings`."""
    return PREFIX + field.upper()


def unknown_variables(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A fault and its fix for each name that has our prefix and is no setting."""
    known = [variable(field) for field in Settings.model_fields]
    for name in names:
        if name.upper().startswith(PREFIX) and name.upper() not in known:
            yield f"unknown setting {name}", did_you_mean(name.upper(), [*known, "DB_URL"])


def url_from_environment() -> str | None:
    return next(filter(None, map(os.environ.get, _URL_VARIABLES)), None)


def load(url: str | None = None, file: Path | None = None) -> Config:
    """`url` and `file` are from the command line."""
    _check_environment()
    shared = settings_file.read(file) if file else {}
    _check_keys(shared, [*Settings.model_fields, "db_url", "databases"], str(file))
    tables = shared.pop("databases", {})
    file_url = shared.pop("db_url", "")
    with settings_file.about(str(file)):
        shared = settings_file.filled_in(shared)
    settings = _settings(shared, file, "")
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise invalid_setting(f"{file}: write each database as a table, [databases.NAME]")
    if tables and url:
        raise invalid_setting(f"{file} names its own databases, so no URL can be given beside it")
    if file and tables:
        databases = [_database(name, table, shared, file) for name, table in tables.items()]
        return Config(settings, [replace(one, others=tuple(tables.keys() - {one.name})) for one in databases])
    url = url or url_from_environment()
    if not url and file_url:
        with settings_file.about(f"{file}, db_url"):
            url = variables.fill_connection_string(str(file_url))
    if not url:
        _check_for_a_lost_url(empty_file=None if shared else file)
    return Config(settings, [DatabaseConfig("default", "", dsn.parse(url or "", settings.ssh), settings)])


def _check_environment() -> None:
    for fault, advice in unknown_variables(map(str.upper, os.environ)):
        raise invalid_setting(fault, advice)
    for field in Settings.model_fields.keys() - {"password_command"}:
        variables.check_variable(variable(field))


def _check_for_a_lost_url(empty_file: Path | None) -> None:
    """Otherwise we would try libpq's defaults, and the error would be about a login that nobody chose."""
    if any(map(os.environ.get, _LIBPQ_TARGET)):
        return
    for name, value in sorted(os.environ.items()):
        if syntax.is_url(value):
            raise invalid_setting(
                f"DB_URL is not set, and {name}, which holds a URL, is not read", f"Rename {name} to DB_URL."
            )
    if os.environ.get("PGHOST"):
        return
    if empty_file:
        raise invalid_setting(
            f"{empty_file} sets nothing, and DB_URL is not set", "Give the database's URL in one of them."
        )
    for name in _URL_VARIABLES:
        if name in os.environ:
            advice = "Give it the database's URL. If the host fills it from a variable, that one is not set."
            raise invalid_setting(f"{name} is empty", advice)


def _database(name: str, table: dict[str, Any], shared: Mapping[str, Any], file: Path) -> DatabaseConfig:
    where = f"{file}, [databases.{name}]"
    own_fields = [field for field in Settings.model_fields if field not in _WHOLE_SERVER]
    _check_keys(table, [*own_fields, "url", "description"], where)
    url = table.pop("url", None)
    if not isinstance(url, str):
        raise invalid_setting(f"{where} needs a url")
    with settings_file.about(where):
        table = settings_file.filled_in(table)
    description = " ".join(str(table.pop("description", "")).split())
    settings = _settings({**shared, **table}, file, f"databases.{name}.")
    # A variable that is meant for all must not open a database that the file closes.
    own_level = _fold(table.get("writes"))
    if own_level in _WRITE_LEVELS:
        lower_level = min(own_level, settings.writes, key=_WRITE_LEVELS.index)
        settings = settings.model_copy(update={"writes": lower_level})
    if "oauth_allow" in table:
        settings = settings.model_copy(update={"oauth_allow": _own_allow_list(table["oauth_allow"], where)})
    with settings_file.about(where):
        target = dsn.parse(variables.fill_connection_string(url), settings.ssh)
    return DatabaseConfig(name, description, target, settings)


def _own_allow_list(value: object, where: str) -> tuple[str, ...]:
    try:
        return TypeAdapter(Names).validate_python(value)
    except ValidationError:
        raise invalid_setting(f"{where}: oauth_allow must be a list of strings") from None


def _settings(values: Mapping[str, Any], file: Path | None, table: str) -> Settings:
    # A host starts us in any folder, so the file's own is the only one that a relative path can mean.
    paths = {}
    for key in _PATHS:
        if file and key in values:
            paths[key] = file.absolute().parent / Path(str(values[key])).expanduser()
    try:
        return Settings(**{**values, **paths})
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        field = str(fault["loc"][0])
        is_from_the_file = file and not os.environ.get(variable(field))
        name = f"{file}: {table}{field}" if is_from_the_file else variable(field)
        raise invalid_setting(f"{name}: {fault['msg'].removeprefix('Value error, ')}") from None


def _check_keys(table: Mapping[str, Any], known: list[str], where: str) -> None:
    for key in table:
        if key in known:
            continue
        if key in _WHOLE_SERVER:
            advice = "It applies to the whole server: put it above the first table."
        else:
            advice = did_you_mean(key.lower().removeprefix(PREFIX.lower()), known)
        raise invalid_setting(f"{where}: unknown key {key}", advice)
