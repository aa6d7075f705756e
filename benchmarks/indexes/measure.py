"""What a workload costs and takes with a set of indexes, by PostgreSQL's own account."""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.indexes.workloads import Workload
from sql_helper.demo.cluster import Cluster
from sql_helper.errors import Error

GIVE_UP_SECONDS = 5
_RUNS = 3
_INDEX_BYTES = "SELECT sum(pg_relation_size(indexrelid)) FROM pg_index WHERE indrelid >= 16384"
_COLUMNS = "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"


class Measured(NamedTuple):
    cost: float
    seconds: float
    given_up: int
    """Statements that were stopped, and count with the time that they were given."""
    megabytes: float


def columns(cluster: Cluster, workload: Workload) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for line in cluster.run_script(_COLUMNS, workload.name).splitlines():
        table, column = line.split("|")
        found[table][column] = "unknown"
    return found


def record(cluster: Cluster, workload: Workload) -> None:
    script = [f"{sql};" * calls for sql, calls in workload.calls.items()]
    cluster.run_script("\n".join(["SELECT pg_stat_statements_reset();", *script]), workload.name)


def measure(cluster: Cluster, workload: Workload, statements: Sequence[str]) -> Measured:
    """Builds the indexes in a copy of the database. Each statement counts as often as it is called."""
    cluster.run_script(f"DROP DATABASE IF EXISTS tuned; CREATE DATABASE tuned TEMPLATE {workload.name}")
    bytes_before = int(cluster.run_script(_INDEX_BYTES, "tuned"))
    cluster.run_script(";".join(statements), "tuned")
    megabytes = (int(cluster.run_script(_INDEX_BYTES, "tuned")) - bytes_before) / 2**20
    cost = seconds = given_up = 0
    for sql, calls in workload.calls.items():
        cost += calls * _explain(cluster, sql, "COSTS")["Plan"]["Total Cost"]
        try:
            runs = [_explain(cluster, sql, "ANALYZE, TIMING off")["Execution Time"] for _ in range(_RUNS)]
            seconds += calls * statistics.median(runs) / 1000
        except Error as error:
            if "statement timeout" not in error.message:
                raise
            seconds += calls * GIVE_UP_SECONDS
            given_up += 1
    return Measured(cost, seconds, given_up, megabytes)


def _explain(cluster: Cluster, sql: str, options: str) -> dict:
    script = f"SET statement_timeout = '{GIVE_UP_SECONDS}s'; EXPLAIN (FORMAT JSON, {options}) {sql}"
    return json.loads(cluster.run_script(script, "tuned"))[0]
