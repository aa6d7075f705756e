"""Settings, from flags and the environment."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from sql_helper.errors import Code, Error, did_you_mean

PREFIX = "SQL_HELPER_"


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _fold(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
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
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Word] = "warning"
    log_file: Path | None = None


def variable(field: str) -> str:
    """The environment variable for a field of `Settings`."""
    return PREFIX + field.upper()


def database_url() -> str:
    """Empty where libpq's PG* variables decide."""
    return os.environ.get("DB_URL") or os.environ.get("DATABASE_URL") or ""


def load(**flags: Any) -> Settings:
    known = [variable(field) for field in Settings.model_fields]
    for name in map(str.upper, os.environ):
        if name.startswith(PREFIX) and name not in known:
            raise Error(Code.INVALID_SETTING, f"unknown setting {name}", next_step=did_you_mean(name, known))
    try:
        return Settings(**flags)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise Error(Code.INVALID_SETTING, f"{variable(str(fault['loc'][0]))}: {fault['msg']}") from None
