"""The sample database: a small generated shop."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from sql_helper.demo.cluster import Cluster


def sample_sql() -> str:
    return files("sql_helper.demo").joinpath("sample.sql").read_text(encoding="utf-8")


@contextmanager
def sample_database() -> Iterator[str]:
    """The URL of a loaded shop, on a server that lasts as long as the `with` block."""
    with Cluster() as cluster:
        cluster.run_script("CREATE DATABASE shop")
        cluster.run_script(sample_sql(), "shop")
        yield cluster.url("shop")
