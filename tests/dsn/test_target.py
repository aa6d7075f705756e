import os
import random
from urllib.parse import quote

import pytest

from sql_helper import dsn
from sql_helper.errors import Error


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    return tmp_path


def summary(text):
    target = dsn.parse(text)
    rest = {
        k: v for k, v in target.options.items() if k not in ("user", "password", "host", "port", "dbname", "passfile")
    }
    return f"{target.user}|{target.password(target.hosts[0])}|{target.place}|{target.database}", rest


@pytest.mark.parametrize(
    ("text", "wanted", "options"),
    [
        ("postgres://u:p%40+@h:1/d%2F", "u|p@+|h:1|d/", {}),
        ("postgresql://u@srv:p@h/d", "u@srv|p|h:5432|d", {}),
        ("postgresql://u@[::1]:1,b,c:3/d", "u|None|[::1]:1, b:5432, c:3|d", {}),
        ("postgresql://u@%2Fvar%2Frun/d", "u|None|/var/run:5432|d", {}),
        ("postgresql:///d?host=/run&user=a@b&password=x+y@z#", "a@b|x+y@z#|/run:5432|d", {}),
        ("postgresql://h:1/d?user=u&application_name=a@b", "u|None|h:1|d", {"application_name": "a@b"}),
        (" psql 'postgresql://u:p@h/d?options=endpoint%3Dx'\n", "u|p|h:5432|d", {"options": "endpoint=x"}),
        ('export DATABASE_URL="postgresql+psycopg2://u:p@h"', "u|p|h:5432|u", {}),
        (r"host = h port=1 user=u dbname='a b' password='it\'s \\' sslmode=''", "u|it's \\|h:1|a b", {}),
        ("$env:neon_2 = 'postgresql://u:$ecret@h/d?serverVersion=16&charset=utf8'", "u|$ecret|h:5432|d", {}),
        ('DATABASE_URL="postgresql://u:p@h/d" # "prod", ask a@b', "u|p|h:5432|d", {}),
        ("DATABASE_URL=postgresql://u:p@h/d # prod", "u|p|h:5432|d", {}),
        ("postgresql://u@h/d?password=a #b", "u|a #b|h:5432|d", {}),
        ("“postgresql://u:p’@h/d”", "u|p’|h:5432|d", {}),
        ("export DB_URL=‘postgresql://u:p@h/d’ # prod", "u|p|h:5432|d", {}),
        ("host=h\nuser=u", "u|None|h:5432|u", {}),
        ("password='a;b=c' host=h user=u", "u|a;b=c|h:5432|u", {}),
        ("host=h hostaddr=127.0.0.2 user=u keepalives=1", "u|None|127.0.0.2:5432|u", {"hostaddr": "127.0.0.2"}),
        (
            "jdbc:postgresql://h/d?user=u&password=p&ssl=true&currentSchema=a,b&prepareThreshold=0",
            "u|p|h:5432|d",
            {"sslmode": "verify-full", "sslrootcert": "system", "search_path": "a,b"},
        ),
        (
            "postgresql://u.ref:p@h:6543/d?pgbouncer=true&connection_limit=1&schema=App&sslmode=require&supa=x",
            "u.ref|p|h:6543|d",
            {"sslmode": "require", "search_path": '"App"'},
        ),
        ("postgresql+asyncpg://u@h/d?ssl=verify-ca&sslmode=prefer", "u|None|h:5432|d", {"sslmode": "verify-ca"}),
    ],
)
def test_strings_as_people_paste_them(text, wanted, options):
    assert summary(text) == (wanted, options)


def test_any_password_is_read_rightly_or_refused_without_being_shown():
    generator, read = random.Random(1), 0
    for _ in range(3000):
        password = "".join(generator.choices(["s3c", "s3c", *"@/?#:[]&=+ ,\\'", "12"], k=generator.randint(1, 7)))
        assert summary(f"postgresql://u:{quote(password, safe='')}@h:1/d")[0] == f"u|{password}|h:1|d"
        try:
            assert summary(f"postgresql://u:{password}@h:1/d?sslmode=require")[0] == f"u|{password}|h:1|d"
            read += 1
        except Error as error:
            assert "s3c" not in str(error)
    assert read > 2900


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("postgresql://u:s3c@h/d?channel_binding=require&sslmode=disable", "channel_binding"),
        ("postgresql://u:s3c@h/d?krbsrvname=postgres", "krbsrvname"),
        ("PGPASSWORD=s3c psql -h h -U u d", "psql command line"),
        ("psql 'postgresql://u:s3c@h/d' -c 'SELECT 1'", "psql command line"),
        ("A=postgresql://u:s3c@h/d\nB=postgresql://u:s3c@h/e", "several lines"),
        ("PGHOST=h PGPASSWORD=s3c", "several lines"),
        ("postgresql://u:s3c@h/d?require_auth=scram-sha-256", "require_auth"),
        ("postgresql://u:s3c@h/d?gssencmode=require", "gssencmode"),
        ("postgresql://u:s3c@h/d?sslmod=require", "Did you mean sslmode?"),
        ("postgresql://u:s3c@h/d?sslmode=required", "Did you mean require?"),
        ("postgresql://u:s3c@h/d?sslrootcert=system&sslmode=require", "verify-full"),
        ("postgresql://u:s3c/d", "host and port"),
        ("postgresql://u:s3c@h:99999/d", "port"),
        ("postgresql://h/d?password=a&s3c", "after the password"),
        ("postgresql://u:[YOUR-PASSWORD]@h/d", "placeholder"),
        ("host=h password=a s3c", "quotes"),
        ("host=h password='s3c", "not closed"),
        ("Host=h;Password=s3c", ".NET"),
        ("Password=s3c;Host=h", ".NET"),
        ("User ID=u;Password=s3c;Host=h", ".NET"),
        ("host=h:1 password=s3c", "has a port in it"),
        ("u:s3c@h/d", "neither"),
        ("host=h user= password=s3c", "inside another value"),
        ("postgresql://h/d&password=s3c", "inside another value"),
        ("postgresql://u%3As3c@h/d", "%3A"),
        ("postgresql://u:s3c@h/my@db", "database's name"),
        ("postgresql://h:5432?foo=1&password=s3c@x", "unknown option"),
        ("jdbc:postgresql://h/d?readOnly=maybe", "readOnly"),
        ("service=nowhere", "no service named nowhere"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(text, said):
    with pytest.raises(Error) as raised:
        dsn.parse(text)
    assert said in str(raised.value)
    assert "s3c" not in str(raised.value)


def test_options_of_other_drivers_add_to_the_variables(monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c role=limited")
    monkeypatch.setenv("PGSSLROOTCERT", "/ours.pem")
    target = dsn.parse('jdbc:postgresql://h/d?ssl=true&readOnly=true&currentSchema=my-Schema, $user,"A,""b"')
    assert target.options["options"] == "-c role=limited"
    assert target.is_read_only
    assert target.options["sslrootcert"] == "/ours.pem"
    assert target.search_path == ["my-schema", "$user", 'A,"b']


def test_the_string_then_the_service_then_the_variables_then_the_password_file(home, monkeypatch):
    (home / "services").write_bytes(b"\xef\xbb\xbf[a]\r\nhost=no\r\n# note\r\n[b]\r\nhost=h\r\nuser=no\r\nport=1\r\n")
    (home / "pgpass").write_bytes(b"#h:1:d:u:no\r\nh:2:*:u:no\r\nh:1:*:u:a\\:b\\\\\r\n*:*:*:*:no\r\n")
    (home / "pgpass").chmod(0o600)
    for name, value in {"PGSERVICE": "b", "PGHOST": "no", "PGDATABASE": "d", "PGAPPNAME": "mine"}.items():
        monkeypatch.setenv(name, value)
    assert summary("user=u")[0] == "u|a:b\\|h:1|d"
    assert dsn.parse("").application_name == "mine"
    monkeypatch.setenv("PGGSSENCMODE", "require")
    with pytest.raises(Error, match="PGGSSENCMODE"):
        dsn.parse("")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"[a]\nhost=h  # ours", "a comment"),
        (b"[a]\nhost='h'", "quotes"),
        ("[a]\nhost=h".encode("utf-16"), "not in UTF-8"),
        ("[a]\ndbname=café".encode("latin-1"), "not in UTF-8"),
    ],
)
def test_a_service_file_is_never_misread(home, content, said):
    (home / "services").write_bytes(content)
    with pytest.raises(Error, match=said):
        dsn.parse("service=a")
