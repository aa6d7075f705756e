"""The databases and statements that are tuned."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sql_helper.demo.cluster import Cluster

_UV = "uv", "run", "--quiet", "--no-project", "--isolated"
_DUCKDB = "--with=duckdb==1.5.5", "--with=duckdb-extension-tpch==1.5.5"
_PRINT_TPCH = """
import json, pathlib, duckdb, duckdb_extension_tpch
[extension] = pathlib.Path(duckdb_extension_tpch.__file__).parent.rglob("*.duckdb_extension")
duckdb.load_extension(str(extension))
duckdb.execute("CALL dbgen(sf = 0)")
tables = dict(duckdb.sql("SELECT table_name, sql FROM duckdb_tables()").fetchall())
print(json.dumps([tables, [query for (query,) in duckdb.sql("SELECT query FROM tpch_queries()").fetchall()]]))
"""
_TPCH_KEYS = """
ALTER TABLE region ADD PRIMARY KEY (r_regionkey); ALTER TABLE nation ADD PRIMARY KEY (n_nationkey);
ALTER TABLE part ADD PRIMARY KEY (p_partkey); ALTER TABLE supplier ADD PRIMARY KEY (s_suppkey);
ALTER TABLE partsupp ADD PRIMARY KEY (ps_partkey, ps_suppkey); ALTER TABLE customer ADD PRIMARY KEY (c_custkey);
ALTER TABLE orders ADD PRIMARY KEY (o_orderkey); ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber);
"""
_HELPDESK = {
    "SELECT p.id, p.name FROM people p WHERE lower(p.email) = 'person77@example.com' AND p.deleted_at IS NULL": 100,
    "SELECT p.id FROM people p WHERE p.email = 'Person5@example.com' OR p.phone = '+155599'": 50,
    "SELECT p.* FROM people p WHERE p.company_id = 12 AND p.deleted_at IS NULL ORDER BY p.created_at DESC LIMIT 25": 50,
    "SELECT t.* FROM tickets t WHERE t.company_id = 12 ORDER BY t.created_at DESC LIMIT 25": 200,
    "SELECT t.* FROM tickets t WHERE t.agent_id = 40 AND t.state = 'open' ORDER BY t.created_at LIMIT 25": 100,
    "SELECT t.id, t.subject FROM tickets t WHERE t.author_id = 4711": 50,
    "SELECT t.state, count(*) FROM tickets t WHERE t.created_at > now() - interval '2 days' GROUP BY t.state": 50,
    "SELECT m.* FROM messages m WHERE m.ticket_id = 1234 ORDER BY m.sent_at": 100,
    "SELECT count(*) FROM messages m WHERE m.ticket_id = 99 AND m.sender_id <> 5": 50,
    "SELECT m.body FROM tickets t JOIN messages m ON m.ticket_id = t.id WHERE t.author_id = 815": 50,
    "SELECT d.id FROM deliveries d WHERE d.sent_at IS NULL AND d.due_at < now() ORDER BY d.due_at LIMIT 10": 100,
    "UPDATE tickets SET subject = 'renamed' WHERE tickets.id = 7": 100,
}


@dataclass(frozen=True)
class Workload:
    name: str
    """Also its database's."""
    calls: dict[str, int]
    """How often each statement runs."""
    is_recorded: bool
    """The advisors read it from pg_stat_statements, and are not given its text."""


def tpch(cluster: Cluster) -> Workload:
    """Scale 0.1. The queries and the generator are fetched from their packages."""
    tables, queries = json.loads(subprocess.check_output([*_UV, *_DUCKDB, "python", "-c", _PRINT_TPCH]))
    with tempfile.TemporaryDirectory() as folder:
        generate = "tpchgen-cli", "csv", "--scale-factor=0.1", f"--output-dir={folder}"
        subprocess.run([*_UV, "--with=tpchgen-cli==4.0.0", *generate], check=True, capture_output=True)
        copies = [f"\\copy {name} FROM '{Path(folder, name)}.csv' (FORMAT csv, HEADER)" for name in tables]
        _create(cluster, "tpch", [*tables.values(), *copies, _TPCH_KEYS])
    return Workload("tpch", dict.fromkeys(queries, 1), is_recorded=False)


def helpdesk(cluster: Cluster) -> Workload:
    _create(cluster, "helpdesk", [Path(__file__).with_name("helpdesk.sql").read_text()])
    return Workload("helpdesk", _HELPDESK, is_recorded=True)


def _create(cluster: Cluster, name: str, script: Sequence[str]) -> None:
    cluster.run_script(f"CREATE DATABASE {name}")
    extensions = "CREATE EXTENSION hypopg; CREATE EXTENSION pg_stat_statements;"
    cluster.run_script("\n".join([extensions, *script, "VACUUM ANALYZE;"]), name)
