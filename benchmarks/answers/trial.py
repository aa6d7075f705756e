"""Sends a schema's right queries and their mutants to the real server, and keeps what it said of each."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import sql_helper
from benchmarks import formats
from benchmarks.answers.database import Database, LeftOut
from benchmarks.answers.mutants import Kind, mutate
from benchmarks.answers.schemas import Schema
from benchmarks.client import Client
from benchmarks.failure import Failure
from benchmarks.servers import OURS, Server

_TOOL = "run_read_query"


@dataclass(frozen=True)
class Answer:
    schema: str
    question: str
    sql: str
    kind: Kind | None
    """None for a right query."""
    status: list[str]
    refused: bool

    @property
    def warned(self) -> bool:
        return any(line.startswith("warning:") for line in self.status)

    @property
    def not_checked(self) -> bool:
        return any(line.startswith("not checked:") for line in self.status)


@dataclass
class Results:
    right: list[Answer] = field(default_factory=list)
    mutants: list[Answer] = field(default_factory=list)
    left_out: list[tuple[Kind, LeftOut]] = field(default_factory=list)


def run(schema: Schema, database: Database, seed: int, folder: Path, results: Results) -> None:
    """Adds to `results`."""
    columns = database.columns()
    with _server(database.url).client(folder) as client:
        for query in schema.queries():
            fingerprint = database.fingerprint(query.sql)
            results.right.append(Answer(schema.name, query.question, query.sql, None, *_ask(client, query.sql)))
            for kind, sql in mutate(query.sql, columns, schema.children, seed).items():
                if reason := database.why_left_out(sql, fingerprint):
                    results.left_out.append((kind, reason))
                else:
                    results.mutants.append(Answer(schema.name, query.question, sql, kind, *_ask(client, sql)))


def _server(url: str) -> Server:
    # Unlike the one that is timed, this one keeps every default.
    command = [sys.executable, "-m", "sql_helper"]
    return Server(OURS, sql_helper.__version__, command, _TOOL, formats.copy_text, env={"DB_URL": url})


def _ask(client: Client, sql: str) -> tuple[list[str], bool]:
    """The status lines, and whether they are those of an error."""
    # Not `client.call`, which would end the whole run at one refusal.
    result, _ = client.request("tools/call", {"name": _TOOL, "arguments": {"sql": sql}})
    status, _, _rows = result["content"][0]["text"].partition("\n\n")
    if status.startswith("running"):
        raise Failure(f"{OURS} was still running a query that PostgreSQL answers in seconds:\n{sql}")
    return status.splitlines(), bool(result.get("isError"))
