"""Against a real sshd on loopback."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.bouncer import free_port, listening
from tests.support.certificates import Authority
from tests.support.client import executable, serve
from tests.support.waiting import eventually

pytestmark = pytest.mark.external


@dataclass
class Bastion:
    folder: Path
    port: int

    @property
    def env(self):
        return {"PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"}

    def clients(self):
        found = psutil.process_iter(["cmdline"])
        return [process for process in found if str(self.folder / "config") in (process.info["cmdline"] or ())]


@pytest.fixture
async def bastion(tmp_path):
    port = free_port()
    for key in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "StrictModes no\nPidFile none\nForceCommand false\n"
    )
    (tmp_path / "config").write_text(
        f"Host bastion\nHostName 127.0.0.1\nPort {port}\n"
        f"Host *\nIdentityFile {tmp_path}/user\nIdentityAgent none\nUserKnownHostsFile {tmp_path}/known\n"
    )
    # ssh finds its user's configuration by the password database, and not by HOME.
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tmp_path}/config "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    async with listening(port, "sshd", "-D", "-f", str(tmp_path / "sshd")):
        yield Bastion(tmp_path, port)


async def test_it_starts_on_first_need_comes_back_and_dies_with_the_server(db, bastion):
    async with serve(db.url, env=bastion.env, ssh="bastion") as server:
        assert not bastion.clients()
        assert (await server.read("SELECT 1")).rows == [["1"]]
        assert "cut" in (await server.read("SELECT repeat('x', 10000000)")).status
        for client in bastion.clients():
            with suppress(psutil.NoSuchProcess):
                client.kill()
        assert (await server.read("SELECT 2")).rows == [["2"]]
        assert not server.log()
        server.begin("run_read_query", sql="SELECT pg_sleep(60)")
        await eventually(db.sleepers)
        server.process.kill()
        await eventually(lambda: not bastion.clients())
        assert await db.sleepers() == 0


async def test_a_cancel_goes_through_it(db, bastion):
    async with serve(db.url, env=bastion.env, ssh=f"127.0.0.1:{bastion.port}", wait_seconds=0) as server:
        running = await server.read("SELECT pg_sleep(60)")
        await eventually(db.sleepers)
        await server.call("cancel_query", **running.next_call)
        assert await db.sleepers() == 0
    await eventually(lambda: not bastion.clients())


async def test_tls_is_checked_against_the_databases_own_name(cluster, bastion, tmp_path):
    ca = Authority(tmp_path)
    ca.secure(cluster, "server", "DNS:localhost")
    url = f"{cluster.url()}?sslmode=verify-full&sslrootcert={ca.file}"
    by_name = url.replace("127.0.0.1", "localhost")
    async with serve(url, env=bastion.env, ssh="bastion") as server:
        assert "mismatch" in (await server.read("SELECT 1")).text
    async with serve(by_name, env=bastion.env, ssh="bastion") as server:
        assert (await server.read("SELECT 1")).rows == [["1"]]
    env = bastion.env | {"SQL_HELPER_SSH": "bastion"}
    done = subprocess.run([executable(), "doctor", by_name], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "through bastion" in done.stdout


async def test_it_never_prompts_and_names_each_fault(db, bastion, tmp_path):
    async with serve(db.url.replace(str(db.postgres.port), str(free_port())), env=bastion.env, ssh="bastion") as server:
        assert "as the jump host sees them" in (await server.read("SELECT 1")).text
        subprocess.run(["ssh-keygen", "-p", "-N", "a passphrase", "-f", tmp_path / "user"], check=True)
        assert "Permission denied" in (await server.read("SELECT 1")).text
        (tmp_path / "known").unlink()
        assert "accept the jump host's key" in (await server.read("SELECT 1")).text
    async with serve(db.url, env={"PATH": tmp_path / "nothing"}, ssh="bastion") as server:
        assert "Install OpenSSH" in (await server.read("SELECT 1")).text
