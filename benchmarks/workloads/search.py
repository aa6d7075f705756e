"""Finding a column in a large schema."""

import random
from dataclasses import dataclass
from itertools import product
from statistics import median

from benchmarks.client import Client
from benchmarks.failure import Failure
from benchmarks.servers import OURS
from benchmarks.workloads.workload import Bench, Figure

SUBJECTS = ["account", "invoice", "shipment", "ticket", "vendor", "claim", "asset", "campaign", "contract", "device"]
ASPECTS = ["status", "owner", "region", "amount", "weight", "channel", "grade", "batch", "origin", "limit"]
ASPECTS += ["score", "tier", "source", "period", "label"]
COLUMNS = [f"{subject}_{aspect}" for subject, aspect in product(SUBJECTS, ASPECTS)]


def many_tables(bench: Bench, count: int) -> str:
    """The URL of a database with that many tables of twelve columns, a hundred to a schema."""
    chance, statements = random.Random(count), []
    for number in range(count):
        schema = f"s{number // 100}"
        columns = ", ".join(f"{name} int" for name in chance.sample(COLUMNS, 10))
        table = f"{schema}.{chance.choice(SUBJECTS)}_{chance.choice(ASPECTS)}_{number}"
        statements += [] if number % 100 else [f"COMMIT; BEGIN; CREATE SCHEMA {schema};"]
        statements.append(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns}, note_{number} date);")
    return bench.database(f"tables_{count}", "\n".join(["BEGIN;", *statements, "COMMIT; VACUUM ANALYZE"]))


@dataclass(frozen=True)
class Search:
    tables: int
    with_dbhub: bool = False

    def __call__(self, bench: Bench) -> list[Figure]:
        url, label = many_tables(bench, self.tables), f"Column search in {self.tables:,} tables"
        ours, dbhub = bench.servers_for(url)[:2]
        wanted = random.Random(0).sample(COLUMNS, 41)
        with ours.client(bench.folder) as client:
            first = {OURS: _search(client, wanted[0])}
            warm = {OURS: median(_search(client, column) for column in wanted[1:21])}
            with bench.commits(url):
                busy = {OURS: median(_search(client, column) for column in wanted[21:])}
            peak = {OURS: client.peak_megabytes()}
        if self.with_dbhub:
            with dbhub.client(bench.folder) as client:
                first[dbhub.name], *rest = (
                    _search_dbhub(client, column) for column in wanted[: 2 if bench.quick else 4]
                )
                warm[dbhub.name] = median(rest)
        return [
            Figure(label, "ms", warm),
            Figure(f"{label}, first call", "ms", first),
            Figure(f"{label}, amid commits", "ms", busy),
            Figure(f"{label}, peak memory", "MB", peak),
        ]


def _search(client: Client, column: str) -> float:
    return _timed(client, "search_schema", {"search": column}, column)


def _search_dbhub(client: Client, column: str) -> float:
    # It stops at its limit, so it is asked for all that it will give: ours ranks every match.
    return _timed(client, "search_objects", {"object_type": "column", "pattern": f"%{column}%", "limit": 1000}, column)


def _timed(client: Client, tool: str, arguments: dict[str, object], column: str) -> float:
    reply = client.call(tool, arguments)
    if reply.texts[0].count(column) < 2:
        raise Failure(f"{tool} did not find {column}: {reply.texts[0][:300]}")
    return reply.seconds * 1000
