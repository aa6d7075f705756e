"""Reaches a database through a jump host, with the system's `ssh`.

Each connection gets an `ssh -W` of its own, which carries it on stdin and stdout. So there is no tunnel to watch or
restart, and however this process dies, each ssh sees its input end and exits.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO

from sql_helper.dsn import Host, JumpHost
from sql_helper.errors import Code, Error
from sql_helper.text.wording import one_line

LOOPBACK = "127.0.0.1"
_CHUNK_BYTES = 256 * 1024
_EXIT_SECONDS = 1
_OPTIONS = "BatchMode=yes", "ServerAliveInterval=15", "RemoteCommand=none", "RequestTTY=no"
# By what ssh said.
_ADVICE = {
    "Host key verification failed": "Connect once with ssh in a terminal, to check and accept the jump host's key.",
    "Permission denied": "ssh cannot ask for a password or a passphrase here. Use a key that needs none, or an agent: "
    "name it with IdentityAgent in your SSH configuration, or add SSH_AUTH_SOCK to the entry's env.",
    "administratively prohibited": "The jump host does not allow forwarding to this address. Ask its owner.",
    "open failed": "The URL must name the database's host and port as the jump host sees them.",
}


class Tunnel:
    """A port on loopback that leads to one host. asyncpg needs an address, also for its cancel requests."""

    def __init__(self, jump_host: JumpHost, host: Host, connect_seconds: float) -> None:
        self._jump_host = jump_host
        self._host = host
        self._connect_seconds = connect_seconds
        self._listener: asyncio.Server | None = None
        self._lock = asyncio.Lock()
        self.failure: Error | None = None
        """Why ssh has ended, if it has since `open` was last called."""

    async def open(self) -> int:
        """Gives the port."""
        self.failure = None
        async with self._lock:
            self._listener = self._listener or await asyncio.start_server(self._carry, LOOPBACK, 0)
        return int(self._listener.sockets[0].getsockname()[1])

    def close(self) -> None:
        if self._listener:
            self._listener.close()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            # Not a pipe: with ControlPersist, a master process would hold it open.
            with tempfile.TemporaryFile() as complaints:
                if await _relay(await self._start_ssh(complaints), reader, writer):
                    complaints.seek(0)
                    self.failure = self._failed(complaints.read().decode(errors="replace"))
        except OSError as failure:
            self.failure = self._failed(f"ssh could not be started: {failure.strerror}")
            self.failure.next_step = "Install OpenSSH's client, and have its folder in the PATH of the entry's env."
        finally:
            writer.close()

    async def _start_ssh(self, complaints: IO[bytes]) -> asyncio.subprocess.Process:
        words = ["-W", str(self._host), "-o", f"ConnectTimeout={self._connect_seconds:.0f}"]
        for option in _OPTIONS:
            words += "-o", option
        if self._jump_host.port:
            words += "-p", str(self._jump_host.port)
        # BatchMode does not reach the ssh of a ProxyJump, so that is left no terminal and no dialog to ask in.
        environment = os.environ | {"SSH_ASKPASS_REQUIRE": "never"}
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW
            environment.setdefault("PROGRAMDATA", "C:\\ProgramData")  # hosts drop it, and ssh cannot start without
        return await asyncio.create_subprocess_exec(
            *(shutil.which("ssh") or "ssh", *words, "--", self._jump_host.destination),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env=environment,
            start_new_session=True,
            creationflags=flags,
        )

    def _failed(self, said: str) -> Error:
        advice = f"Check SQL_HELPER_SSH, and that `ssh {self._jump_host.destination}` works in a terminal."
        advice = next((fix for sign, fix in _ADVICE.items() if sign in said), advice)
        cause = one_line("; ".join(said.strip().splitlines()[-3:]), 500) or "ssh ended, and gave no reason"
        message = f"cannot reach {self._host} through the SSH host {self._jump_host}: {cause}"
        return Error(Code.CONNECTION_FAILED, message, next_step=advice)


async def _relay(ssh: asyncio.subprocess.Process, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
    """Until either side ends. Tells whether ssh failed."""
    assert ssh.stdin and ssh.stdout
    copies = [asyncio.create_task(_copy(reader, ssh.stdin)), asyncio.create_task(_copy(ssh.stdout, writer))]
    try:
        await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
        ssh.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(ssh.wait(), _EXIT_SECONDS)
        return bool(ssh.returncode)
    finally:
        for copy in copies:
            copy.cancel()
        with suppress(ProcessLookupError):
            ssh.kill()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while (data := await reader.read(_CHUNK_BYTES)) and not writer.is_closing():
            writer.write(data)
            await writer.drain()
