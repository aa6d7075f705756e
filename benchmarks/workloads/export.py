"""Five million rows to a file, beside psql's own copy."""

import subprocess
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from statistics import median

from benchmarks.client import Client, Reply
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
    ours = bench.servers_for(url)[0]
    settings = {"SQL_HELPER_EXPORT_DIR": str(bench.folder), "SQL_HELPER_WAIT_SECONDS": "55"}
    counts = {"csv": rows, "jsonl": rows, "parquet": rows, "xlsx": rows // 50}
    seconds, megabytes = defaultdict(list), defaultdict(list)
    with replace(ours, env={**ours.env, **settings}).client(bench.folder) as client:
        for _ in range(3):
            seconds[f"psql's \\copy of {rows:,} rows"].append(_copy_with_psql(bench, url))
            for extension, count in counts.items():
                path = bench.folder / f"ours.{extension}"
                sql = "TABLE ledger" if count == rows else f"TABLE ledger LIMIT {count}"
                with ThreadPoolExecutor(1) as thread:
                    call = thread.submit(client.call, "export_query", {"sql": sql, "file_name": path.name})
                    writer_peak = _peak_of_writer(client, call)
                reply = call.result()
                if not reply.texts[0].startswith(f"exported {count} rows"):
                    raise Failure(reply.texts[0])
                path.unlink()
                seconds[f"Export of {count:,} rows to .{extension}"].append(reply.seconds)
                megabytes[f"Export to .{extension}, peak memory"].append(client.peak_megabytes() + writer_peak)
    figures = [Figure(label, "s", {OURS: median(values)}) for label, values in seconds.items()]
    return figures + [Figure(label, "MB", {OURS: max(values)}) for label, values in megabytes.items()]


def _copy_with_psql(bench: Bench, url: str) -> float:
    path = bench.folder / "psql.csv"
    command = [binaries.program(bench.cluster.bin_dir, "psql"), "-Xq", url]
    start = time.perf_counter()
    subprocess.run([*command, "-c", f"\\copy (TABLE ledger) TO '{path}' CSV HEADER"], check=True)
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def _peak_of_writer(client: Client, call: Future[Reply]) -> float:
    """Of the process that writes .xlsx or .parquet. It lives only as long as the call."""
    peak = 0.0
    while not wait([call], timeout=0.05).done:
        peak = max(peak, client.peak_megabytes_of_children())
    return peak
