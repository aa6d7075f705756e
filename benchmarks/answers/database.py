"""Asks PostgreSQL directly, so that the server under test has no say in which mutants count."""

from collections import defaultdict
from enum import StrEnum

from benchmarks.answers.schemas import Schema
from sql_helper.demo.cluster import Cluster
from sql_helper.errors import Error

SLOW_SECONDS = 5

Columns = dict[str, dict[str, str]]
"""Each column's type, by table and column. A table's name has its schema, unless that is public."""

_COLUMNS = """
SELECT format('%I.%I', table_schema, table_name)::regclass, column_name, data_type
FROM information_schema.columns
WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
ORDER BY table_schema, table_name, ordinal_position
"""
# A sum of hashes is blind to order but not to repeats, and spares fetching the millions of rows of a cross join.
_FINGERPRINT = """
SET statement_timeout = '{seconds}s';
SELECT count(*), sum(hashtextextended(whole_row::text, 0)) FROM ({sql}) AS whole_row
"""


class LeftOut(StrEnum):
    REJECTED = "rejected"
    SLOW = f"over {SLOW_SECONDS} s"
    SAME_ROWS = "same rows"


class Database:
    """A schema, loaded in a database of its own."""

    def __init__(self, cluster: Cluster, schema: Schema) -> None:
        self._cluster = cluster
        self._name = schema.name
        self.url = cluster.url(schema.name)
        cluster.run_script(f"CREATE DATABASE {schema.name}")
        cluster.run_script(schema.script, schema.name)

    def columns(self) -> Columns:
        columns: Columns = defaultdict(dict)
        for line in self._cluster.run_script(_COLUMNS, self._name).splitlines():
            table, column, type_name = line.split("|")
            columns[table][column] = type_name
        return dict(columns)

    def fingerprint(self, sql: str) -> str:
        """Equal for two queries that give the same multiset of rows."""
        return self._cluster.run_script(_FINGERPRINT.format(seconds=SLOW_SECONDS, sql=sql), self._name)

    def why_left_out(self, mutant_sql: str, right_fingerprint: str) -> LeftOut | None:
        try:
            fingerprint = self.fingerprint(mutant_sql)
        except Error as error:
            if "ERROR:" not in error.message:
                # A lost connection says nothing about the mutant.
                raise
            return LeftOut.SLOW if "statement timeout" in error.message else LeftOut.REJECTED
        return LeftOut.SAME_ROWS if fingerprint == right_fingerprint else None
