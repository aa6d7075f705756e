"""Every tool, resource and command, over stdio and HTTP, on the demo's shop and on a large schema."""

import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from statistics import median
from typing import Any

from benchmarks.client import Client
from benchmarks.http_client import HttpClient
from benchmarks.servers import HTTP, OURS, Server
from benchmarks.workloads.search import many_tables
from benchmarks.workloads.workload import Bench, Figure
from sql_helper.demo.shop import sample_sql

Request = Callable[[Client, int], float]
"""Takes a number that differs from call to call, and gives the seconds."""


def tool(name: str, **arguments: Any) -> Request:
    def numbered(n: int) -> dict[str, Any]:
        return {key: value.format(n=n) if isinstance(value, str) else value for key, value in arguments.items()}

    return lambda client, n: client.call(name, numbered(n)).seconds


def request(method: str, **params: Any) -> Request:
    return lambda client, _: client.request(method, params)[1]


def start_and_cancel(client: Client, n: int) -> float:
    started = client.call("start_long_query", {"sql": f"SELECT pg_sleep({60 + n})"})
    return (
        started.seconds
        + client.call("cancel_query", {"task_id": re.search('task_id="(.*?)"', started.texts[0])[1]}).seconds
    )


def write_and_undo(client: Client, n: int) -> float:
    """The time of the undo alone."""
    key = {"idempotency_key": f"to undo {n}"}
    client.call("execute_write", {"sql": "UPDATE products SET price = price + 1 WHERE product_id = 2", **key})
    return client.call("undo_write", key).seconds


_JOIN = "SELECT sum(amount) FROM payments JOIN order_items USING (order_id) WHERE quantity < {n}"
_FIVE_TABLES = """
    SELECT g.name, sum(i.quantity * i.unit_price) FROM customers c JOIN orders o USING (customer_id)
    JOIN order_items i USING (order_id) JOIN products p USING (product_id) JOIN categories g USING (category_id)
    WHERE c.customer_id = {n} GROUP BY 1"""
ON_SHOP = {
    "run_read_query, 1 row": tool("run_read_query", sql="SELECT * FROM orders WHERE order_id = {n}"),
    "run_read_query, 1,000 rows": tool(
        "run_read_query", sql="SELECT * FROM orders OFFSET {n} LIMIT 1000", max_rows=1000
    ),
    "run_read_query, five tables, checked": tool("run_read_query", sql=_FIVE_TABLES),
    "run_read_query, with a look at the data": tool(
        "run_read_query", sql="SELECT * FROM products WHERE name = 'tent{n}'"
    ),
    "start_long_query and cancel_query": start_and_cancel,
    "search_schema, whole": tool("search_schema"),
    "describe_tables, three": tool("describe_tables", tables=["payments", "products", "monthly_revenue"]),
    "find_value": tool("find_value", value="kettle"),
    "review_sql, a query": tool("review_sql", sql=_JOIN),
    "review_sql, a migration": tool(
        "review_sql", sql="ALTER TABLE orders ADD c{n} int; CREATE INDEX ON orders (status)"
    ),
    "diagnose_database": tool("diagnose_database"),
    "execute_write": tool(
        "execute_write", sql="UPDATE products SET price = {n} WHERE product_id = 1", idempotency_key="k{n}"
    ),
    "execute_write, a dry run": tool(
        "execute_write", sql="UPDATE products SET price = {n} WHERE product_id < 9", idempotency_key="k", dry_run=True
    ),
    "undo_write": write_and_undo,
    "export_query, 3,000 rows": tool("export_query", sql="SELECT *, {n} FROM orders", file_name="{n}.csv"),
    "chart_query": tool("chart_query", sql="SELECT month, category, revenue + {n} FROM monthly_revenue", kind="line"),
    "The sql_review prompt": request("prompts/get", name="sql_review", arguments={"sql": _JOIN.format(n=1)}),
    "A table resource": request("resources/read", uri="postgres://default/tables/public/orders"),
    "A diagram": request("resources/read", uri="postgres://default/diagram/public"),
}
ON_MANY_TABLES = {
    "search_schema, overview": tool("search_schema"),
    "diagnose_database": tool("diagnose_database"),
    "resources/list": request("resources/list"),
    "A diagram": request("resources/read", uri="postgres://default/diagram/s7"),
    "Completion": request(
        "completion/complete", ref={"type": "ref/resource", "uri": ""}, argument={"name": "table", "value": "inv"}
    ),
}


def interfaces(bench: Bench) -> list[Figure]:
    shop = bench.servers_for(bench.database("shop", sample_sql()))[0]
    shop = replace(
        shop, env={**shop.env, "SQL_HELPER_WRITES": "rows", "SQL_HELPER_EXPORT_DIR": str(bench.folder / "out")}
    )
    large = bench.servers_for(many_tables(bench, 2000))[0]
    large = replace(large, env={"DB_URL": large.env["DB_URL"]})
    figures = [*_both_ways(bench, shop, ON_SHOP, ""), *_both_ways(bench, large, ON_MANY_TABLES, ", 2,000 tables")]
    for arguments in ["doctor"], ["config", "cursor"], ["role", "reader", "--hide", "email"], ["migrate"], ["demo"]:
        start = time.perf_counter()
        subprocess.run(
            [*shop.command, *arguments], env=shop.env | {"PATH": "/usr/bin:/bin"}, capture_output=True, check=True
        )
        figures.append(Figure(f"The {arguments[0]} command", "s", {OURS: time.perf_counter() - start}))
    return figures


def _both_ways(bench: Bench, ours: Server, requests: Mapping[str, Request], suffix: str) -> list[Figure]:
    numbers, milliseconds = count(1), defaultdict(dict)
    with ours.client(bench.folder) as stdio, HttpClient(ours) as http:
        for label, ask in requests.items():
            for name, client in (OURS, stdio), (HTTP, http):
                # The first call loads what the rest use, and is left out.
                seconds = [ask(client, next(numbers)) for _ in range(4 if bench.quick or "chart" in label else 21)]
                milliseconds[label][name] = median(seconds[1:]) * 1000
    return [Figure(label + suffix, "ms", by_transport) for label, by_transport in milliseconds.items()]
