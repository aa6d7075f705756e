"""The process that owns a throwaway server: a script that `cluster.py` runs, on the standard library alone.

It takes one step for each line on stdin, and removes everything when stdin ends, which the system sees to however
the parent dies. As it takes every step itself, nothing can be half made at that moment.
"""

import json
import locale
import os
import secrets
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_STEP_SECONDS = 120
_PORT_TRIES = 3
_DEFAULTS = {"fsync": "off", "timezone": "UTC", "lc_messages": "C"}
_PRIVATE = {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""}


class Keeper:
    def __init__(self) -> None:
        self.account = _account()
        temporary = Path(tempfile.gettempdir()).resolve()
        if self.account and not _open_to_all(temporary):
            temporary = Path("/tmp")
        self.folder = temporary / f"sql-helper-demo-{secrets.token_hex(8)}"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"

    def create(self, bin_dir: str, user: str, password: str, settings: dict[str, str]) -> dict[str, object]:
        self.folder.mkdir(self._folder_mode())
        self.bin_dir = Path(bin_dir)
        if self.account and not _open_to_all(self.bin_dir / "postgres"):
            self.bin_dir = _mirror(self.bin_dir, self.folder / "programs")
        self.data.mkdir()
        self._hand_over(self.data)
        self._write(self.log, "")
        secret = self._write(self.folder / "password", password)
        self._run(
            "initdb",
            *(f"--username={user}", f"--pwfile={secret}", "--auth=scram-sha-256"),
            *("--encoding=UTF8", f"--locale={_locale()}", "--no-sync"),
        )
        secret.unlink()
        return {"port": self._start_on_free_port(settings), "data_dir": str(self.data)}

    def start(self) -> None:
        logged = self.log.stat().st_size
        try:
            self._run("pg_ctl", "start", f"--log={self.log}", "--options=-c config_file=settings.conf")
        except ChildProcessError as failure:
            reason = self.log.read_bytes()[logged:].decode(errors="replace").strip()
            raise ChildProcessError(reason or str(failure)) from None

    def stop(self, mode: str) -> None:
        if (self.data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", f"--mode={mode}")

    def remove(self) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            self.stop("immediate")
        # Windows holds on to files for a moment after their process has ended.
        for _ in range(50):
            shutil.rmtree(self.folder, ignore_errors=True)
            if not self.folder.exists():
                return
            time.sleep(0.1)

    def _folder_mode(self) -> int:
        # On Windows the temporary folder is private already, and mode 700 would shut out the restricted token under
        # which PostgreSQL runs for an administrator.
        if sys.platform == "win32":
            return 0o777
        return 0o711 if self.account else 0o700

    def _start_on_free_port(self, settings: dict[str, str], tries: int = _PORT_TRIES) -> int:
        port = _free_port()
        self._write(self.folder / "settings.conf", _configuration(_DEFAULTS | settings | _PRIVATE | {"port": port}))
        try:
            self.start()
        except ChildProcessError as failure:
            # Another program can take the port between our look and the server's start.
            if tries > 1 and "could not bind" in str(failure):
                return self._start_on_free_port(settings, tries - 1)
            raise
        return port

    def _write(self, file: Path, text: str) -> Path:
        file.touch(0o600)
        file.write_text(text, encoding="utf-8")
        self._hand_over(file)
        return file

    def _hand_over(self, path: Path) -> None:
        if self.account:
            shutil.chown(path, self.account["user"], self.account["group"])

    def _run(self, program: str, *arguments: str) -> None:
        # Not a pipe: on Windows the server would inherit it and hold it open.
        with tempfile.TemporaryFile() as output:
            done = subprocess.run(
                [self.bin_dir / program, f"--pgdata={self.data}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                # Given a zone, initdb skips its slow search for the system's.
                env=os.environ | {"TZ": "UTC"},
                timeout=_STEP_SECONDS,
                **self.account,
            )
            if done.returncode:
                output.seek(0)
                raise ChildProcessError(f"{program}: {output.read()[-2000:].decode(errors='replace').strip()}")


def _account() -> dict[str, Any]:
    """The arguments of `subprocess.run` that give up root, as PostgreSQL demands. Empty for anyone else."""
    if sys.platform != "win32" and os.geteuid() == 0:
        import pwd

        nobody = pwd.getpwnam("nobody")
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return {}


def _open_to_all(path: Path) -> bool:
    return all(step.stat().st_mode & stat.S_IXOTH for step in (path, *path.parents))


def _mirror(bin_dir: Path, target: Path) -> Path:
    """Makes programs under a private folder, such as root's home, reachable without opening that folder."""
    prefix = bin_dir.parent
    # The programs find their files by relative paths, and a wheel keeps its shared libraries beside its package.
    package = prefix.parent
    base = package.parent
    for source in bin_dir, prefix / "lib", prefix / "share", base / f"{package.name}.libs":
        for parent, folders, files in os.walk(source):
            copy = target / Path(parent).relative_to(base)
            copy.mkdir(parents=True)
            # A conda environment keeps all of Python here too.
            folders[:] = [name for name in folders if not name.startswith("python")]
            for name in files:
                _link_or_copy(Path(parent, name).resolve(), copy / name)
    return target / bin_dir.relative_to(base)


def _link_or_copy(source: Path, target: Path) -> None:
    if not source.is_file():
        return
    # A link shares its permissions with the original, so a private file has to be copied.
    if source.stat().st_mode & stat.S_IROTH:
        with suppress(OSError):
            target.hardlink_to(source)
            return
    shutil.copyfile(source, target)
    target.chmod(0o755)


def _locale() -> str:
    """One in which upper() and ILIKE know accented letters, if the system has any."""
    if sys.platform == "win32":
        return "C"
    for name in "C.UTF-8", "en_US.UTF-8":
        with suppress(locale.Error):
            locale.setlocale(locale.LC_COLLATE, name)
            return name
    return "C"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_PRIVATE["listen_addresses"], 0))
        return int(probe.getsockname()[1])


def _configuration(settings: dict[str, Any]) -> str:
    escapes = str.maketrans({"\\": "\\\\", "'": "''", "\n": "\\n"})
    lines = [f"{name} = '{str(value).translate(escapes)}'\n" for name, value in settings.items()]
    return "include 'data/postgresql.conf'\n" + "".join(lines)


def main() -> None:
    # A signal to a whole process tree also ends the parent, and so stdin. Children would inherit SIG_IGN.
    for ending in signal.SIGINT, signal.SIGTERM:
        signal.signal(ending, lambda *_: None)
    os.umask(0o022)
    keeper = Keeper()
    try:
        for line in sys.stdin.buffer:
            step, arguments = json.loads(line)
            try:
                answer = {"result": getattr(keeper, step)(**arguments)}
            except (OSError, subprocess.TimeoutExpired) as failure:
                answer = {"failure": str(failure)}
            print(json.dumps(answer), flush=True)
    finally:
        keeper.remove()


if __name__ == "__main__":
    main()
