"""The time and size of a read, from one caller."""

import gc
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from benchmarks.client import Client, Reply
from benchmarks.failure import Failure
from benchmarks.formats import Row
from benchmarks.servers import OURS, Server
from benchmarks.workloads.workload import Bench, Figure


@dataclass(frozen=True)
class Table:
    """A table of data.sql, whose ids run from 1 to `size`."""

    name: str
    size: int
    altered: frozenset[str]
    """Columns that some peer rewrites, so that only their NULLs can be compared."""


RENTALS = Table("rentals", 50_000, frozenset({"rented_at", "returned_at", "updated_at"}))
PRODUCTS = Table("products", 20_000, frozenset({"attributes", "released_on", "updated_at"}))


@dataclass(frozen=True)
class Read:
    label: str
    table: Table
    rows: int
    rounds: int

    def __call__(self, bench: Bench) -> list[Figure]:
        rounds = max(3, self.rounds // 10) if bench.quick else self.rounds
        # Node's compiler takes hundreds of small calls to settle.
        warm_up = rounds // 2
        chance = random.Random(self.label)
        first_ids = chance.sample(range(1, self.table.size - self.rows + 2), warm_up + rounds)
        milliseconds, sizes = defaultdict(list), defaultdict(list)
        with ExitStack() as stack:
            # New processes, so that a figure does not depend on which workloads ran before it.
            turns = [(server, stack.enter_context(server.client(bench.folder))) for server in bench.servers]
            for first_id in first_ids:
                # A server may still be tidying up during the next one's turn, so none always follows another.
                chance.shuffle(turns)
                replies = _ask_each(turns, self._sql(first_id))
                self._check(
                    first_id, {server.name: server.parse_rows(replies[server.name].texts) for server, _ in turns}
                )
                for name, reply in replies.items():
                    milliseconds[name].append(reply.seconds * 1000)
                    sizes[name].append(reply.text_bytes)
        return [
            Figure(self.label, unit, {name: median(values[warm_up:]) for name, values in samples.items()})
            for unit, samples in (("ms", milliseconds), ("bytes", sizes))
        ]

    def _sql(self, first_id: int) -> str:
        if self.rows == 1:
            return f"SELECT * FROM {self.table.name} WHERE id = {first_id}"
        return f"SELECT * FROM {self.table.name} WHERE id BETWEEN {first_id} AND {first_id + self.rows - 1} ORDER BY id"

    def _check(self, first_id: int, rows_by_server: Mapping[str, list[Row]]) -> None:
        ids = [str(first_id + offset) for offset in range(self.rows)]
        for name, rows in rows_by_server.items():
            if [row["id"] for row in rows] != ids:
                raise Failure(f"{name} gave {len(rows)} rows that are not those of: {self._sql(first_id)}")
        ours = list(map(self._comparable, rows_by_server[OURS]))
        for name in rows_by_server.keys() - {OURS}:
            for our_row, row in zip(ours, map(self._comparable, rows_by_server[name]), strict=True):
                if row != our_row:
                    raise Failure(f"{OURS} and {name} disagree on a row of {self.table.name}:\n{our_row}\n{row}")

    def _comparable(self, row: Row) -> Row:
        return row | {name: "not null" for name in self.table.altered if row.get(name) is not None}


def _ask_each(turns: Sequence[tuple[Server, Client]], sql: str) -> dict[str, Reply]:
    # A collection in this process would be charged to whichever server was being timed.
    gc.disable()
    try:
        return {server.name: server.read(client, sql) for server, client in turns}
    finally:
        gc.enable()
