"""The programs that the checks run."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

SQL_HELPER = sys.executable, "-m", "sql_helper"
TOKEN = secrets.token_hex(32)


def find(*names: str) -> str:
    return next(filter(None, map(shutil.which, names)), None) or sys.exit(f"{names[0]} is not on PATH")


def npx(package: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [find("npx"), "--yes", package, *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=300)


def http_server(origins: str = "") -> AbstractContextManager[int]:
    return serving(0, http_token=TOKEN, http_origins=origins)


@contextmanager
def serving(port: int, **settings: str) -> Iterator[int]:
    """Serves the sample database on loopback, and gives the port."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQL_HELPER_")}
    environment |= {f"SQL_HELPER_{name.upper()}": value for name, value in settings.items()}
    command = [*SQL_HELPER, "--demo", "--http", str(port)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, encoding="utf-8") as server:
        assert server.stderr
        try:
            for line in server.stderr:
                if found := re.search(r":(\d+)/mcp", line):
                    break
                sys.stderr.write(line)
            else:
                sys.exit("the server did not start")
            threading.Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
            yield int(found[1])
        finally:
            server.terminate()


def report(name: str, passed: bool, evidence: str) -> bool:
    print(f"ok      {name}" if passed else f"FAILED  {name}\n{evidence}", flush=True)
    return passed
