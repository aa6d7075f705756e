import shutil
import subprocess

import pytest

from sql_helper import dsn
from sql_helper.db.connect import Connector
from sql_helper.demo import binaries
from sql_helper.errors import Error
from tests.support.certificates import Authority
from tests.support.client import serve

pytestmark = pytest.mark.external


@pytest.fixture
def ca(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Authority(tmp_path)


async def failure(url):
    """None if it connects."""
    try:
        (await Connector(dsn.parse(url), ())()).pipeline.close()
    except Error as error:
        return str(error)
    return None


def psql_connects(url):
    """With the system's psql, since the bundled one has no TLS."""
    psql = binaries.program(binaries.find(), "psql")
    return subprocess.run([psql, "-Xw", "-c", "", url], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("common_name", "alternatives", "accepted"),
    [
        ("localhost", None, ["localhost"]),
        ("127.0.0.1", None, ["127.0.0.1"]),
        ("127.0.0.1", "DNS:localhost", ["localhost", "127.0.0.1"]),
        ("127.0.0.1", "IP:127.0.0.9", []),
        ("localhost", "DNS:*.example.test,DNS:127.0.0.1", ["127.0.0.1", "db.example.test"]),
    ],
)
async def test_a_name_matches_where_it_does_in_psql(cluster, ca, common_name, alternatives, accepted):
    ca.secure(cluster, common_name, alternatives)
    for host in "localhost", "127.0.0.1", "db.example.test", "a.db.example.test":
        url = (
            cluster.url().replace("127.0.0.1", host) + f"?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={ca.file}"
        )
        said = await failure(url)
        assert (said is None) == psql_connects(url) == (host in accepted), (host, said)
        assert said is None or "mismatch" in said


async def test_missing_and_default_files_count_as_they_do_in_psql(cluster, ca, tmp_path):
    ca.secure(cluster, "127.0.0.1")
    stranger, holder, missing = Authority(tmp_path, "stranger").file, ca.issue("me", name="me"), tmp_path / "missing"
    for options, cause in [
        (f"sslmode=require&sslrootcert={missing}", None),
        (f"sslcert={missing}&sslkey={missing}", None),
        (f"sslmode=verify-ca&sslrootcert={ca.file}&sslcrl={missing}", None),
        (f"sslmode=verify-ca&sslrootcert={missing}", "does not exist"),
        (f"sslmode=require&sslrootcert={stranger}", "verification failed"),
        (f"sslmode=require&sslcert={holder}&sslkey={missing}", "private key"),
    ]:
        url = f"{cluster.url()}?{options}"
        said = await failure(url)
        assert psql_connects(url) == (cause is None), options
        assert cause in said if cause else said is None
    (tmp_path / ".postgresql").mkdir()
    shutil.copy(stranger, tmp_path / ".postgresql/root.crt")
    assert "verification failed" in await failure(cluster.url() + "?sslmode=require")


async def test_prefer_and_allow_take_whichever_way_is_open(cluster, ca):
    ca.secure(cluster, "127.0.0.1")
    for kind in "hostssl", "hostnossl":
        (cluster.data_dir / "pg_hba.conf").write_text(f"{kind} all all all scram-sha-256\n")
        cluster.restart()
        for mode in "prefer", "allow":
            url = f"{cluster.url()}?sslmode={mode}"
            assert await failure(url) is None
            assert "password authentication failed" in await failure(url.replace(cluster.password, "wrong"))


async def test_channel_binding_is_met_by_a_verified_certificate(cluster, ca, monkeypatch):
    url = cluster.url() + "?sslmode=require&channel_binding=require"
    assert "channel_binding" in await failure(url)
    ca.secure(cluster, "server", "IP:127.0.0.1")
    assert "channel_binding" in await failure(url)
    assert await failure(f"{url}&sslrootcert={ca.file}") is None
    assert "does not exist" in await failure(f"{url}&sslrootcert={ca.file}.missing")
    assert "mismatch" in await failure(f"{url}&sslrootcert={ca.file}".replace("127.0.0.1", "localhost"))
    async with serve(url, env={"SSL_CERT_FILE": ca.file}) as server:
        assert (await server.read("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")).rows == [["t"]]
