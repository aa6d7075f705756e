"""Loads the SQL that is kept in files beside the code."""

from functools import cache
from importlib.resources import files


@cache
def query(package: str | None, name: str) -> str:
    return files(package or __name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
