import sys
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def temporary():
    """A folder to give as TMPDIR. Unlike `tmp_path`, the user that PostgreSQL runs as under root can enter it."""
    with tempfile.TemporaryDirectory(dir=None if sys.platform == "win32" else "/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()
