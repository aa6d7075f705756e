import os
import subprocess
import sys
from pathlib import Path

import pytest

from sql_helper.settings import Settings, variable


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("SQL_HELPER_MAX_CONECTIONS", "3", "Did you mean SQL_HELPER_MAX_CONNECTIONS?"),
        ("SQL_HELPER_WAIT_SECONDS", "soon", "SQL_HELPER_WAIT_SECONDS"),
        ("SQL_HELPER_QUERY_TIMEOUT_SECONDS", "0", "SQL_HELPER_QUERY_TIMEOUT_SECONDS"),
        ("SQL_HELPER_LOG_LEVEL", "loud", "'warning'"),
        ("SQL_HELPER_LOG_FILE", "no/such/folder/log", "SQL_HELPER_LOG_FILE"),
        ("DB_URL", "mysql://me:s3cret@host/db", "postgresql://"),
    ],
)
def test_a_bad_setting_stops_start_up_by_name(name, value, said):
    command = [sys.executable, "-m", "sql_helper"]
    done = subprocess.run(command, env=os.environ | {name: value}, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert "s3cret" not in done.stderr


def test_every_setting_is_documented():
    page = (Path(__file__).parent.parent / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in map(variable, Settings.model_fields) if name not in page] == []
