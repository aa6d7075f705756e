"""A throwaway PostgreSQL server that only this machine can reach."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from sql_helper import OLDEST_VERSION
from sql_helper.demo import binaries
from sql_helper.errors import Code, Error

HOST = "127.0.0.1"
USER = "postgres"
_SCRIPT_SECONDS = 600

StopMode = Literal["smart", "fast", "immediate"]


class Cluster:
    """Runs from entering the `with` block until leaving it, or until this process ends in any other way.

    A keeper process makes and owns the files and the server; this class only tells it what to do.
    """

    port: int
    data_dir: Path

    def __init__(self, bin_dir: str | Path | None = None, settings: Mapping[str, str] | None = None) -> None:
        self.bin_dir = Path(bin_dir).resolve() if bin_dir else binaries.find()
        if bin_dir and not binaries.is_server(self.bin_dir):
            raise Error(Code.INVALID_SETTING, f"{bin_dir} holds no PostgreSQL server, {OLDEST_VERSION} or later")
        self.password = secrets.token_hex(16)
        self._settings = dict(settings or {})

    def __enter__(self) -> Self:
        self._keeper = _spawn_keeper()
        try:
            made = self._ask(
                "create", bin_dir=str(self.bin_dir), user=USER, password=self.password, settings=self._settings
            )
        except BaseException:
            self.__exit__()
            raise
        self.port, self.data_dir = made["port"], Path(made["data_dir"])
        return self

    def __exit__(self, *_: object) -> None:
        assert self._keeper.stdin and self._keeper.stdout
        with suppress(OSError):
            self._keeper.stdin.close()
        self._keeper.stdout.close()
        # Each of the keeper's own steps has a deadline.
        self._keeper.wait()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://{USER}:{self.password}@{HOST}:{self.port}/{quote(database, safe='')}"

    def start(self) -> None:
        """Starts a stopped server again, on the same port."""
        self._ask("start")

    def stop(self, mode: StopMode = "fast") -> None:
        """`immediate` is a crash, as far as clients and the data can tell."""
        self._ask("stop", mode=mode)

    def restart(self, mode: StopMode = "fast") -> None:
        self.stop(mode)
        self.start()

    def run_script(self, sql: str, database: str = "postgres") -> str:
        """Runs statements through psql up to the first error, and gives the bare rows that it printed."""
        place = {"PGHOST": HOST, "PGPORT": str(self.port), "PGDATABASE": database}
        login = {"PGUSER": USER, "PGPASSWORD": self.password, "PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(
            [binaries.program(self.bin_dir, "psql"), "-XqAtw", "--set=ON_ERROR_STOP=1", "--file=-"],
            input=sql.encode(),
            capture_output=True,
            env=neutral_environment() | place | login,
            timeout=_SCRIPT_SECONDS,
        )
        if done.returncode:
            raise Error(Code.SQL_ERROR, done.stderr.decode(errors="replace").strip() or "psql was interrupted")
        return done.stdout.decode().strip()

    def _ask(self, step: str, **arguments: object) -> Any:
        assert self._keeper.stdin and self._keeper.stdout
        self._keeper.stdin.write(json.dumps([step, arguments]).encode() + b"\n")
        self._keeper.stdin.flush()
        line = self._keeper.stdout.readline()
        answer = json.loads(line) if line else {"failure": "its keeper process has ended"}
        if "failure" in answer:
            raise Error(Code.CONNECTION_FAILED, f"could not {step} the throwaway PostgreSQL", detail=answer["failure"])
        return answer["result"]


def neutral_environment() -> dict[str, str]:
    """Ours, less what would point PostgreSQL's programs at the user's own server or change their language."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "LC_", "LANG"))}
    # With no locale at all, macOS starts a thread to find one, and PostgreSQL stops: "postmaster became multithreaded".
    return kept | {"LC_ALL": "C"}


def _spawn_keeper() -> subprocess.Popen[bytes]:
    # In a session or on a console of its own, so that a Ctrl-C or a kill of our process group does not reach it.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [sys.executable, "-I", "-S", Path(__file__).with_name("keeper.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=neutral_environment(),
        start_new_session=True,
        creationflags=flags,
    )
