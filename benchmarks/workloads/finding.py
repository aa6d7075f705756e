"""Search, descriptions and find_value, among 2,000 tables that have rows and on one of five million."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import median
from typing import Any

from benchmarks.servers import OURS, Server
from benchmarks.workloads.export import ledger
from benchmarks.workloads.search import ASPECTS, SUBJECTS
from benchmarks.workloads.workload import Bench, Figure

Calls = Mapping[str, tuple[str, dict[str, Any]]]

_QUESTION = "Which vendors had late shipments in each region, and what did their claims cost?"
_AMONG_MANY: Calls = {
    "search_schema, a question and 200 notes": ("search_schema", {"search": _QUESTION}),
    "describe_tables, two and their path": ("describe_tables", {"tables": ["s3.claim_owner", "s3.account_owner"]}),
    "find_value": ("find_value", {"value": "Label 77"}),
    "save_note": ("save_note", {"name": "late", "text": "Late means after the due date."}),
}
_ON_A_LARGE_TABLE: Calls = {
    "search_schema, a question": ("search_schema", {"search": "What did each customer pay?"}),
    "describe_tables": ("describe_tables", {"tables": ["ledger"]}),
    "find_value": ("find_value", {"value": "Customer 77"}),
    "run_read_query that matches nothing": (
        "run_read_query",
        {"sql": "SELECT * FROM ledger WHERE name = 'Customer 77'"},
    ),
}


def finding(bench: Bench) -> list[Figure]:
    notes = bench.folder / "notes"
    notes.mkdir(exist_ok=True)
    for number in range(200):
        subject, aspect = SUBJECTS[number % 10], ASPECTS[number % 15]
        (notes / f"{number}.md").write_text(f"# The {aspect} of a {subject}\nSee s{number % 20}.{subject}_{aspect}.\n")
    many = bench.servers_for(bench.database("filled_tables", _filled_tables()))[0]
    many = replace(many, env={**many.env, "SQL_HELPER_NOTES_DIR": str(notes)})
    url, rows = ledger(bench)
    return [
        *_time(bench, many, _AMONG_MANY, "2,000 tables"),
        *_time(bench, bench.servers_for(url)[0], _ON_A_LARGE_TABLE, f"{rows:,} rows"),
    ]


def _filled_tables() -> str:
    """Twenty schemas of a hundred tables, each with 100 rows and an undeclared key to the table before it."""
    statements = []
    for schema in range(20):
        statements.append(f"BEGIN; CREATE SCHEMA s{schema};")
        names = [f"{subject}_{aspect}" for aspect in ASPECTS[:10] for subject in SUBJECTS]
        for before, name in zip([names[-1], *names], names, strict=False):
            statements.append(f"""
                CREATE TABLE s{schema}.{name} AS
                SELECT n AS id, n AS {before}_id, 'label ' || n AS label, (ARRAY['open', 'late'])[1 + n % 2] AS state,
                       n * 1.5 AS cost, date '2025-01-01' + n AS due, jsonb_build_object('{name}_ref', n) AS extra
                FROM generate_series(1, 100) AS n;""")
        statements.append("COMMIT;")
    return "\n".join([*statements, "VACUUM ANALYZE"])


def _time(bench: Bench, server: Server, calls: Calls, setting: str) -> list[Figure]:
    figures = []
    with server.client(bench.folder) as client:
        for label, (tool, arguments) in calls.items():
            first, *later = (client.call(tool, arguments).seconds * 1000 for _ in range(4))
            figures.append(Figure(f"{label}, {setting}, first call", "ms", {OURS: first}))
            figures.append(Figure(f"{label}, {setting}", "ms", {OURS: median(later)}))
    return figures
