"""Every workload, by its name on the command line."""

from benchmarks.workloads.export import export
from benchmarks.workloads.reads import PRODUCTS, RENTALS, Read
from benchmarks.workloads.search import Search
from benchmarks.workloads.workload import Workload
from benchmarks.workloads.writes import writes

WORKLOADS: dict[str, Workload] = {
    "point": Read("1 row", RENTALS, rows=1, rounds=1000),
    "narrow-1000": Read("1,000 narrow rows", RENTALS, rows=1000, rounds=60),
    "wide-1000": Read("1,000 wide rows", PRODUCTS, rows=1000, rounds=40),
    "narrow-10000": Read("10,000 narrow rows", RENTALS, rows=10_000, rounds=15),
    "write": writes,
    "export": export,
    "search-2000": Search(2000, with_dbhub=True),
    "search-20000": Search(20_000),
}
