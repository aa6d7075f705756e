"""Five million rows to a file, beside psql's own copy."""

import subprocess
import time
from collections import defaultdict
from dataclasses import replace
from statistics import median

from benchmarks.failure import Failure
from benchmarks.servers import OURS
from benchmarks.workloads.workload import Bench, Figure
from sql_helper.demo import binaries

TABLE = """
CREATE TABLE ledger AS
SELECT g AS id, 'customer ' || g % 9973 AS name, 'c' || g || '@example.com' AS email,
       (g % 2000 - 300) / 4.0::float8 AS amount, timestamptz '2025-01-01' + g * interval '3 s' AS at
FROM generate_series(1, {rows}) AS g;
VACUUM ANALYZE ledger
"""


def ledger(bench: Bench) -> tuple[str, int]:
    """The URL of a database with one large table, and its number of rows."""
    rows = 500_000 if bench.quick else 5_000_000
    return bench.database("export", TABLE.format(rows=rows)), rows


def export(bench: Bench) -> list[Figure]:
    url, rows = ledger(bench)
    seconds = defaultdict(list)
    ours, theirs = bench.servers_for(url)[0], bench.folder / "psql.csv"
    settings = {"SQL_HELPER_EXPORT_DIR": str(bench.folder), "SQL_HELPER_WAIT_SECONDS": "55"}
    with replace(ours, env={**ours.env, **settings}).client(bench.folder) as client:
        for _ in range(3):
            start = time.perf_counter()
            copy = f"\\copy (TABLE ledger) TO '{theirs}' CSV HEADER"
            subprocess.run([binaries.program(bench.cluster.bin_dir, "psql"), "-Xq", url, "-c", copy], check=True)
            seconds["psql's \\copy of the same"].append(time.perf_counter() - start)
            theirs.unlink()
            for extension in "csv", "jsonl":
                reply = client.call("export_query", {"sql": "TABLE ledger", "file_name": f"ours.{extension}"})
                if not reply.texts[0].startswith(f"exported {rows} rows"):
                    raise Failure(reply.texts[0])
                seconds[f"Export of {rows:,} rows to .{extension}"].append(reply.seconds)
                (bench.folder / f"ours.{extension}").unlink()
        peak = client.peak_megabytes()
    figures = [Figure(label, "s", {OURS: median(values)}) for label, values in sorted(seconds.items())]
    return [*figures, Figure("Export, peak memory", "MB", {OURS: peak})]
