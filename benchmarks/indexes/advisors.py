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

from benchmarks.client import Client, Reply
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
    env = {"DATABASE_URI": url, "PATH": os.environ["PATH"], "POSTGRES_MCP_INCLUDE_LANGFUSE_TRACE": "false"}
    with Client("Postgres MCP Pro", [str(program)], env, program.parent) as client:
        replies = _unless_failed(client.call("analyze_workload_indexes", {})) if workload.is_recorded else []
        # If it fails on the recorded statements, it is given their text, with the values.
        if not replies:
            queries = [_qualified(sql, columns) for sql in workload.calls if not sql.startswith("UPDATE")]
            starts = range(0, len(queries), _MOST_QUERIES_FOR_PRO)
            batches = [queries[start : start + _MOST_QUERIES_FOR_PRO] for start in starts]
            replies = [reply for batch in batches for reply in _analyze(client, batch)]
    statements = [statement for reply in replies for statement in _recommended(reply.texts[0])]
    return Advised(list(dict.fromkeys(statements)), sum(reply.seconds for reply in replies))


def _analyze(client: Client, queries: list[str]) -> list[Reply]:
    """One query that it cannot take fails them all, so they are then sent singly."""
    replies = _unless_failed(client.call("analyze_query_indexes", {"queries": queries}))
    if replies or len(queries) == 1:
        return replies
    return [single for query in queries for single in _analyze(client, [query])]


def _unless_failed(reply: Reply) -> list[Reply]:
    if not reply.texts[0].startswith("{'error'"):
        return [reply]
    print(f"Postgres MCP Pro failed: {reply.texts[0][:200]}", file=sys.stderr)
    return []


def _qualified(sql: str, columns: Columns) -> str:
    tree = qualify(sqlglot.parse_one(sql, "postgres"), schema=dict(columns), quote_identifiers=False)
    # It fails on a subquery in FROM or WITH. In TPC-H that part holds all that an index could serve, so it gets that.
    inner = [each.this for each in tree.find_all(exp.Subquery, exp.CTE) if each.alias]
    return (inner[0] if inner else tree).sql("postgres")


def _recommended(text: str) -> list[str]:
    found = ast.literal_eval(text) if text.startswith("{") else {}
    if "recommendations" not in found:
        raise Failure(f"Postgres MCP Pro said: {text[:500]}")
    if isinstance(found["recommendations"], str):
        return []
    return [each["index_definition"] for each in found["recommendations"]]
