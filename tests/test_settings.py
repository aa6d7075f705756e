import os
import subprocess
import sys
from pathlib import Path

import pytest

from sql_helper.errors import Error
from sql_helper.settings import Settings, load, variable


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


@pytest.fixture
def environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG") or "postgres" in os.environ[name][:9]]:
        monkeypatch.delenv(name)
    return monkeypatch


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:${SECRET}@h/d",
        "password=${SECRET} host=h",
        "host=h password='${SECRET}'",
        "${BASE}?password=${SECRET}",
    ],
)
@pytest.mark.parametrize("secret", ["a@b/c?host=x&d#%41", "it's \\ host=x", "a;b=c", "$x ${Y}"])
def test_a_variable_in_the_file_stays_one_value(environment, tmp_path, url, secret):
    environment.setenv("SECRET", secret)
    environment.setenv("BASE", "postgresql://h/d")
    (tmp_path / "a.toml").write_text(f'password_command = "get ${{SECRET}} $${{X}}"\n[databases.a]\nurl = "{url}"')
    [database] = load(None, tmp_path / "a.toml").databases
    assert (database.target.place, database.target.options["password"]) == ("h:5432", secret)
    assert database.settings.password_command == ("get", secret, "${X}")


@pytest.mark.parametrize(
    ("env", "toml", "said"),
    [
        ({}, 'db_url = "postgresql://u:${DB_SECRET}@h/d"', "DB_SECRET is not set"),
        ({}, '[databases.a]\nurl = ""\nwrites = "${LEVEL}"', "LEVEL is not set"),
        ({"DB_URL": "postgresql://u:${env:DB_SECRET}@h/d"}, "", "${env:DB_SECRET}, which was not expanded"),
        ({"DB_URL": "postgresql://u:${DB_SECRET:-s3cret}@h/d"}, "", "${DB_SECRET}"),
        ({"DB_URL": "postgresql://u:%DB_SECRET%@h/d"}, "", "%DB_SECRET%"),
        ({"DB_URL": "$DATABASE_URL"}, "", "$DATABASE_URL"),
        ({"PGUSER": "u", "PGPASSWORD": "${input:secret}"}, "", "PGPASSWORD holds the variable"),
        ({"SQL_HELPER_HTTP_TOKEN": "${TOKEN}"}, "", "SQL_HELPER_HTTP_TOKEN holds the variable"),
        ({}, "", "sets nothing"),
        ({}, "```toml\nwrites = 'off'\n```", "Markdown fence"),
        ({"DB_URL": ""}, "writes = 'off'", "DB_URL is empty"),
        ({"DATABASE_URI": "postgresql://u:s3cret@h/d"}, "", "Rename DATABASE_URI to DB_URL"),
        ({"SQL_HELPER_SSH": "-oProxyCommand=x"}, "", "SQL_HELPER_SSH: write it as [user@]host[:port]"),
        ({}, 'db_url = "postgresql://u:${PW:-s3cret}@h/d"', "defaults are not supported"),
        ({}, 'writes = "${LEVEL:-off}"', "defaults are not supported"),
        ({"HOST": "h:1"}, 'db_url = "postgresql://u:s3cret@${HOST}/d"', "${HOST}:${PORT}"),
        ({"SQL_HELPER_SSH": "jump", "DB_URL": "host=/run"}, "", "socket"),
    ],
)
def test_a_variable_that_went_astray_is_named(environment, tmp_path, env, toml, said):
    for name, value in env.items():
        environment.setenv(name, value)
    (tmp_path / "a.toml").write_text(toml)
    with pytest.raises(Error) as raised:
        load(None, tmp_path / "a.toml")
    assert said in str(raised.value)
    assert "s3cret" not in str(raised.value)
