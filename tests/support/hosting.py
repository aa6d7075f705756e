"""Where the tests' PostgreSQL runs: in a container if it can, else on the demo's launcher."""

import os
import secrets
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sql_helper.demo import binaries
from sql_helper.demo.cluster import HOST, USER, Cluster

_STATEMENTS = {"shared_preload_libraries": "pg_stat_statements"}
_ROOMY = {"max_connections": "200"}


@dataclass(frozen=True)
class Hosting:
    bin_dir: Path
    """Needed beside a container too, for psql and for tests that restart a server of their own."""
    image: str | None

    def __str__(self):
        return f"testcontainers, image {self.image}" if self.image else f"the launcher, programs in {self.bin_dir}"

    def cluster(self, **settings):
        has_statements = any(
            any(self.bin_dir.parent.glob(f"{folder}/pg_stat_statements.*")) for folder in ("lib", "lib*/p*g*sql*")
        )
        return Cluster(self.bin_dir, (_STATEMENTS if has_statements else {}) | settings)

    @contextmanager
    def running(self):
        """Gives the host, the port and the superuser's password."""
        if not self.image:
            with self.cluster(**_ROOMY) as cluster:
                yield HOST, cluster.port, cluster.password
            return
        from testcontainers.community.postgres import PostgresContainer

        password = secrets.token_hex(16)
        settings = _STATEMENTS | _ROOMY | {"fsync": "off", "timezone": "UTC"}
        container = PostgresContainer(self.image, username=USER, password=password, dbname="postgres")
        with container.with_command(["postgres", *(f"--{name}={value}" for name, value in settings.items())]):
            yield container.get_container_host_ip(), container.get_exposed_port(container.port), password


def choose():
    if named := os.environ.get("TEST_POSTGRES_BIN"):
        return Hosting(binaries.bundled() if named == "bundled" else Path(named).resolve(), None)
    image = os.environ.get("TEST_POSTGRES_IMAGE") or "postgres:18"
    return Hosting(binaries.find(), image if _docker_answers() else None)


def _docker_answers():
    from docker.errors import DockerException
    from testcontainers.core.docker_client import DockerClient

    try:
        with closing(DockerClient(timeout=5).client) as engine:
            # An engine in Windows mode cannot run PostgreSQL's images.
            return engine.info()["OSType"] == "linux"
    except (DockerException, OSError):
        return False
