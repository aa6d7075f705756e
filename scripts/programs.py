"""The programs that the checks run."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SQL_HELPER = sys.executable, "-m", "sql_helper"
TOKEN = secrets.token_hex(32)


def find(*names: str) -> str:
    return next(filter(None, map(shutil.which, names)), None) or sys.exit(f"{names[0]} is not on PATH")


def npx(package: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [find("npx"), "--yes", package, *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=300)


@contextmanager
def http_server(origins: str = "") -> Iterator[int]:
    """Serves the sample database on loopback, and gives the port."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQL_HELPER_")}
    environment |= {"SQL_HELPER_HTTP_TOKEN": TOKEN, "SQL_HELPER_HTTP_ORIGINS": origins}
    command = [*SQL_HELPER, "--demo", "--http", "0"]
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
