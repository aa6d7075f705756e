"""Poolers in front of the tests' PostgreSQL."""

import asyncio
import os
import shutil
import signal
import socket
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import DEVNULL
from urllib.parse import urlsplit

from tests.support.waiting import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def bounced(url, pool_size):
    """Gives the URL that reaches the same database through PgBouncer, in transaction mode."""
    postgres, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"postgres" "{postgres.password}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host={postgres.hostname} port={postgres.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
            f"pool_mode = transaction\ndefault_pool_size = {pool_size}\n"
        )
        as_user = ["--user=nobody"] if os.geteuid() == 0 else []
        async with listening(port, "pgbouncer", *as_user, f"{folder}/ini"):
            yield url.replace(f"{postgres.hostname}:{postgres.port}", f"127.0.0.1:{port}")


@asynccontextmanager
async def pgpooled(primary, standby, **settings):
    """Gives a URL through Pgpool-II, which sends every read that it can to the standby."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings |= {
            "backend_clustering_mode": "streaming_replication",
            "listen_addresses": "127.0.0.1",
            "port": port,
            "pcp_listen_addresses": "",
            "pcp_port": free_port(),
            **dict.fromkeys(["socket_dir", "pcp_socket_dir", "logdir"], folder),
            "pid_file_name": f"{folder}/pid",
            "pool_passwd": f"{folder}/passwords",
            "num_init_children": 8,
            "sr_check_period": 0,
            "sr_check_user": "postgres",
            "sr_check_password": primary.password,
        }
        for number, cluster in enumerate([primary, standby]):
            backend = {"hostname": "127.0.0.1", "port": cluster.port, "weight": number}
            settings |= {f"backend_{name}{number}": value for name, value in backend.items()}
        Path(folder, "conf").write_text("".join(f"{name} = '{value}'\n" for name, value in settings.items()))
        Path(folder, "passwords").write_text(f"postgres:TEXT{primary.password}\n")
        async with listening(port, "pgpool", "-n", "-f", f"{folder}/conf"):
            yield primary.url().replace(f":{primary.port}/", f":{port}/")


@asynccontextmanager
async def listening(port, name, *arguments):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    program = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    process = await asyncio.create_subprocess_exec(program, *arguments, stderr=DEVNULL)
    try:
        await eventually(listens)
        yield
    finally:
        process.send_signal(signal.SIGQUIT if name == "pgpool" else signal.SIGKILL)  # Pgpool-II must end its children
        await process.wait()
