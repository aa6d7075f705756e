"""Asks each server for its indexes, through MCP."""

import ast
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from benchmarks.client import Client
from benchmarks.failure import Failure
from benchmarks.indexes.workloads import Workload

Columns = Mapping[str, Mapping[str, str]]

_MOST_QUERIES_FOR_PRO = 10


class Advised(NamedTuple):
    statements: list[str]
    seconds: float


def ours(workload: Workload, url: str, folder: Path) -> Advised:
    env = {"DB_URL": url, "SQL_HELPER_WAIT_SECONDS": "55"}
    with Client("sql-helper", [sys.executable, "-m", "sql_helper"], env, folder) as client:
        if workload.is_recorded:
            reply = client.call("diagnose_database", {"topic": "indexes"})
        else:
            reply = client.call("review_sql", {"sql": "\n".join(workload.calls)})
    statements = re.findall(r"(?:CREATE|DROP) INDEX CONCURRENTLY [^;\n]+", reply.texts[0])
    return Advised([statement.replace(" CONCURRENTLY", "") for statement in statements], reply.seconds)


def install_pro(python: str, folder: Path) -> Path:
    """It does not start with mcp 2, and needs a later pglast than the one that it pins."""
    environment, overrides = folder / "pro", folder / "overrides.txt"
    overrides.write_text("pglast==7.25\nmcp<2\n")
    subprocess.run(["uv", "venv", "--quiet", f"--python={python}", environment], check=True)
    install = "uv", "pip", "install", "--quiet", f"--python={environment}", f"--override={overrides}"
    subprocess.run([*install, "postgres-mcp==0.3.0"], check=True)
    return environment / "bin" / "postgres-mcp"


def pro(program: Path, workload: Workload, url: str, columns: Columns) -> Advised:
    """It takes ten queries at a time, and finds a column only if its table is named with it."""
    calls = [("analyze_workload_indexes", {})]
    if not workload.is_recorded:
        queries = [_qualified(sql, columns) for sql in workload.calls]
        starts = range(0, len(queries), _MOST_QUERIES_FOR_PRO)
        calls = [("analyze_query_indexes", {"queries": queries[n : n + _MOST_QUERIES_FOR_PRO]}) for n in starts]
    env = {"DATABASE_URI": url, "PATH": os.environ["PATH"], "POSTGRES_MCP_INCLUDE_LANGFUSE_TRACE": "false"}
    with Client("Postgres MCP Pro", [str(program)], env, program.parent) as client:
        replies = [client.call(tool, arguments) for tool, arguments in calls]
    statements = [statement for reply in replies for statement in _recommended(reply.texts[0])]
    return Advised(list(dict.fromkeys(statements)), sum(reply.seconds for reply in replies))


def _qualified(sql: str, columns: Columns) -> str:
    tree = qualify(sqlglot.parse_one(sql, "postgres"), schema=dict(columns), quote_identifiers=False)
    # It would take the name of a subquery for a table's, and fail.
    stored = {table.alias_or_name for table in tree.find_all(exp.Table) if table.name in columns}
    for column in tree.find_all(exp.Column):
        if column.table not in stored:
            column.set("table", None)
    # And `a AS a` would send it into an endless recursion.
    for alias in list(tree.find_all(exp.Alias)):
        if isinstance(alias.this, exp.Column) and alias.this.name == alias.alias:
            alias.replace(alias.this)
    return tree.sql("postgres")


def _recommended(text: str) -> list[str]:
    found = ast.literal_eval(text) if text.startswith("{") else {}
    if "recommendations" not in found:
        raise Failure(f"Postgres MCP Pro said: {text[:500]}")
    if isinstance(found["recommendations"], str):
        return []
    return [each["index_definition"] for each in found["recommendations"]]
