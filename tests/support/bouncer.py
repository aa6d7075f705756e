"""PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import asyncio
import os
import shutil
import socket
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import DEVNULL

from tests.support.waiting import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def bounced(db, pool_size):
    """Gives the URL that reaches `db` through it."""
    postgres, port = db.postgres, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"postgres" "{postgres.password}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host={postgres.host} port={postgres.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
            f"pool_mode = transaction\ndefault_pool_size = {pool_size}\n"
        )
        program = shutil.which("pgbouncer", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
        as_user = ["--user=nobody"] if os.geteuid() == 0 else []
        process = await asyncio.create_subprocess_exec(program, *as_user, f"{folder}/ini", stderr=DEVNULL)
        try:

            def listens():
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            await eventually(listens)
            yield db.url.replace(f"{postgres.host}:{postgres.port}", f"127.0.0.1:{port}")
        finally:
            process.kill()
            await process.wait()
