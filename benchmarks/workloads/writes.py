"""What a one-row write costs, beside a point read on the same server. No peer has such writes."""

from dataclasses import replace
from statistics import median

from benchmarks.servers import OURS
from benchmarks.workloads.search import many_tables
from benchmarks.workloads.workload import Bench, Figure

TABLE = (
    "CREATE TABLE IF NOT EXISTS tally (id int PRIMARY KEY, n int); INSERT INTO tally SELECT generate_series(1, 999), 0"
)


def writes(bench: Bench) -> list[Figure]:
    figures = []
    for label, url in ("few tables", bench.cluster.url()), ("2,000 tables", many_tables(bench, 2000)):
        bench.cluster.run_script(TABLE, url.rpartition("/")[2])
        ours = bench.servers_for(url)[0]
        with replace(ours, env={**ours.env, "SQL_HELPER_WRITES": "rows"}).client(bench.folder) as client:
            ids = range(1, 50 if bench.quick else 500)
            change = "UPDATE tally SET n = n + 1 WHERE id = {} RETURNING n"
            written = [client.call("execute_write", {"sql": change.format(n), "idempotency_key": f"k{n}"}) for n in ids]
            read = [client.call("run_read_query", {"sql": f"SELECT * FROM tally WHERE id = {n}"}) for n in ids]
        for name, replies in ("One-row write", written), ("Point read beside it", read):
            figures.append(Figure(f"{name}, {label}", "ms", {OURS: median(r.seconds for r in replies) * 1000}))
    return figures
