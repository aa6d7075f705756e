"""Every workload, by its name on the command line."""

from benchmarks.workloads import conditions, footprint
from benchmarks.workloads.export import export
from benchmarks.workloads.finding import finding
from benchmarks.workloads.interfaces import interfaces
from benchmarks.workloads.reads import PRODUCTS, RENTALS, Read
from benchmarks.workloads.round_trips import round_trips
from benchmarks.workloads.search import Search
from benchmarks.workloads.workload import Workload
from benchmarks.workloads.writes import writes

WORKLOADS: dict[str, Workload] = {
    "point": Read("1 row", RENTALS, rows=1, rounds=1000),
    "narrow-1000": Read("1,000 narrow rows", RENTALS, rows=1000, rounds=60),
    "wide-1000": Read("1,000 wide rows", PRODUCTS, rows=1000, rounds=40),
    "narrow-10000": Read("10,000 narrow rows", RENTALS, rows=10_000, rounds=15),
    "callers": conditions.many_callers,
    "delay": conditions.network_delay,
    "round-trips": round_trips,
    "busy": conditions.amid_commits,
    "start": footprint.start_up,
    "memory": footprint.two_million_rows,
    "long-sql": conditions.long_sql,
    "write": writes,
    "export": export,
    "search-2000": Search(2000, with_dbhub=True),
    "search-20000": Search(20_000),
    "finding": finding,
    "many-tables": conditions.among_many_tables,
    "interfaces": interfaces,
}
