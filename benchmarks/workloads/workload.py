"""What a workload is given, and what it gives back."""

import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.failure import Failure
from benchmarks.servers import HTTP, OURS, POOLED, Server
from sql_helper.demo import binaries
from sql_helper.demo.cluster import Cluster

ROUND_TRIPS = "round trips"


@dataclass(frozen=True)
class Bench:
    servers: Sequence[Server]
    folder: Path
    """Empty but for the servers' configuration; their working directory."""
    quick: bool
    cluster: Cluster
    servers_for: Callable[[str], Sequence[Server]]
    """The same servers, set up for another URL."""

    def database(self, name: str, script: str) -> str:
        """The URL of a database that `script` has filled, made on first need."""
        if not self.cluster.run_script(f"SELECT 1 FROM pg_database WHERE datname = '{name}'"):
            self.cluster.run_script(f"CREATE DATABASE {name}")
            self.cluster.run_script(script, name)
        return self.cluster.url(name)

    @contextmanager
    def commits(self, url: str) -> Iterator[None]:
        """Another client commits a row every millisecond meanwhile."""
        script = self.folder / "commits.sql"
        script.write_text("INSERT INTO busy VALUES (1)")
        self.cluster.run_script("CREATE TABLE IF NOT EXISTS busy (n int)", url.rpartition("/")[2])
        command = [binaries.program(self.cluster.bin_dir, "pgbench"), "-nR1000", "-T900", f"-f{script}", url]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as writer:
            try:
                yield
                if writer.poll() is not None:
                    raise Failure("the client that commits ended early")
            finally:
                writer.kill()


@dataclass(frozen=True)
class Figure:
    """One row of the table, which may leave some servers out."""

    label: str
    unit: str
    by_server: Mapping[str, float]
    more_is_better: bool = False

    @property
    def best_peer(self) -> float | None:
        peers = [value for name, value in self.by_server.items() if name not in (OURS, HTTP, POOLED)]
        best = max if self.more_is_better else min
        return best(peers, default=None)

    @property
    def lead(self) -> float | None:
        """How many times better ours is than the best peer."""
        ours, peer = self.by_server[OURS], self.best_peer
        if peer is None:
            return None
        return ours / peer if self.more_is_better else peer / ours


Workload = Callable[[Bench], list[Figure]]
