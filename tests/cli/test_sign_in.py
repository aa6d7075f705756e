"""Sign-in as its owner sets it up: the settings, `config` and `doctor`."""

import asyncio
import os
import ssl

import pytest
from click.testing import CliRunner

from sql_helper.cli.hosts.table import HOSTS
from sql_helper.cli.main import main
from sql_helper.errors import Error
from sql_helper.server.http.access import Access
from sql_helper.server.http.signin.rights import doubts
from sql_helper.settings import Settings, load
from tests.support.bouncer import free_port
from tests.support.certificates import Authority
from tests.support.http import TOKEN
from tests.support.issuer import AUDIENCE, issuing

ISSUER = "https://id.example.com"


async def run(*args, **values):
    unset = {name: None for name in os.environ if name.startswith(("PG", "SQL_HELPER_", "DB_URL", "DATABASE_URL"))}
    env = unset | {f"SQL_HELPER_{name.upper()}": value for name, value in values.items()}
    return await asyncio.to_thread(CliRunner().invoke, main, [*map(str, args)], env=env, catch_exceptions=False)


async def doctor(*args, issuer, **values):
    """The exit status, and the findings about sign-in."""
    done = await run("doctor", *args, **{"oauth_issuer": issuer, "oauth_audience": AUDIENCE} | values)
    findings = done.stdout.replace("\n      ", " ").splitlines()
    return done.exit_code, [line for line in findings if line[6:].startswith(("sign-in", "provider"))]


@pytest.mark.parametrize(
    ("issuer", "audience", "said"),
    [
        ("http://id.example.com", AUDIENCE, "https://"),
        ("http://localhost.example.com", AUDIENCE, "https://"),
        ("id.example.com", AUDIENCE, "not an issuer's URL"),
        ("https://id.example.com:port", AUDIENCE, "not an issuer's URL"),
        ("https://me:hunter2@id.example.com", AUDIENCE, "not an issuer's URL"),
        (f"{ISSUER}/.well-known/openid-configuration", AUDIENCE, "address of a document"),
        ("https://10.0.0.256", AUDIENCE, "not an issuer's URL"),
        (ISSUER, "https://10.0.0.256/mcp", "this server's URL"),
        (ISSUER, "", "OAUTH_AUDIENCE is not set"),
        (ISSUER, "api://default", "this server's URL"),
        (ISSUER, f"{AUDIENCE}?token=hunter2", "this server's URL"),
        ("", AUDIENCE, "OAUTH_ISSUER is not"),
    ],
)
def test_a_bad_setting_stops_start_up(issuer, audience, said):
    with pytest.raises(Error, match=said) as raised:
        Access(Settings(oauth_issuer=issuer, oauth_audience=audience, http_token=TOKEN))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("issuer", [ISSUER, "http://localhost:8080/realms/a", "http://127.0.0.1:1", "http://[::1]:1"])
def test_sign_in_needs_no_token_and_no_list_of_hosts(issuer):
    access = Access(Settings(oauth_issuer=issuer, oauth_audience=AUDIENCE))
    assert access.accepts_host("mcp.example.com") and not access.accepts_host("id.example.com")
    assert not access.is_the_single_token("")


@pytest.mark.parametrize(
    ("line", "said"), [("oauth_claim = 'email'", "whole server"), ("oauth_allow = [1]", "oauth_allow")]
)
def test_a_databases_table_takes_only_a_list_of_names(tmp_path, line, said):
    (file := tmp_path / "a.toml").write_text(f"[databases.a]\nurl = 'postgresql://'\n{line}")
    with pytest.raises(Error, match=said):
        load(file=file)


def test_a_blank_token_beside_sign_in_is_no_token():
    assert not Access(Settings(oauth_issuer=ISSUER, oauth_audience=AUDIENCE, http_token=" ")).is_the_single_token("")


@pytest.mark.parametrize("pasted", ["a b,c", " a b , c, ", '["a b", "c"]', [" a b", "c ", ""]])
@pytest.mark.parametrize("name", ["oauth_allow", "oauth_audience", "http_hosts", "allow_functions"])
def test_a_list_means_the_same_however_it_is_pasted(name, pasted):
    assert getattr(Settings(**{name: pasted}), name) == ("a b", "c")


@pytest.mark.parametrize(
    ("allowed", "fix"),
    [
        ("'*'", "no patterns"),
        ("'@example.com'", "no patterns"),
        ("'[a, b]'", "brackets"),
        ("'\"a,b\"'", "quotes"),
        ("['a, b']", "an item of its own"),
        ("'CN=Staff,OU=Groups,DC=example'", "split"),
        ("['CN=Staff,OU=Groups,DC=example', '[EU] Sales', '/staff/eu', 'a@example.com']", None),
    ],
)
def test_a_value_that_is_unlikely_to_match_is_doubted(tmp_path, allowed, fix):
    file = tmp_path / "a.toml"
    file.write_text(f"[databases.a]\nurl = 'postgresql://'\noauth_allow = {allowed}")
    fixes = [advice for _, advice in doubts(load(file=file))]
    assert [fix in advice for advice in fixes] == ([True] if fix else [])


@pytest.mark.parametrize("host", HOSTS)
async def test_the_entry_has_no_token_and_passes_doctor(host, tmp_path):
    asked = await run("config", host, "--url", AUDIENCE, "--sign-in")
    implied = await run("config", host, "--url", AUDIENCE, "--show-secrets", oauth_issuer=ISSUER, http_token=TOKEN)
    assert asked.stdout == implied.stdout and AUDIENCE in asked.stdout and "sign in" in asked.stderr
    assert not any(word in asked.stdout.lower() for word in ("token", "authorization", "inputs"))
    file = tmp_path / HOSTS[host].file.replace("*", "config")
    file.parent.mkdir(exist_ok=True)
    file.write_text(asked.stdout)
    assert (await run("doctor", "--host-config", file)).exit_code == 0


async def test_a_local_entry_leaves_sign_in_out():
    assert "OAUTH" not in (await run("config", "cursor", "--demo", oauth_issuer=ISSUER)).stdout
    assert (await run("config", "cursor", "--sign-in")).exit_code == 2


async def test_doctor_passes_a_good_provider(db):
    async with issuing() as issuer:
        status, [finding] = await doctor(db.url, issuer=issuer.url, oauth_allow="staff")
    assert status == 0 and finding.startswith("ok") and "1 signing key" in finding


@pytest.mark.parametrize(
    ("metadata", "level", "said"),
    [
        ({"issuer": "https://other.example.com"}, "FAIL", "names another issuer: https://other.example.com"),
        ({"jwks_uri": None}, "FAIL", "no jwks_uri"),
        ({"jwks_uri": "ftp://127.0.0.1/keys"}, "FAIL", "not HTTPS"),
        ({"padding": "x" * (2 << 20)}, "FAIL", "more than 1 MB"),
        ({"code_challenge_methods_supported": None}, "warn", "PKCE"),
        ({"registration_endpoint": None}, "warn", "cannot register"),
    ],
)
async def test_doctor_names_what_a_provider_lacks(db, metadata, level, said):
    async with issuing() as issuer:
        issuer.metadata = metadata
        status, findings = await doctor(db.url, issuer=issuer.url, oauth_allow="staff")
    assert status == (level == "FAIL")
    assert findings[-1].startswith(level) and said in findings[-1] and "Fix: " in findings[-1]


async def test_doctor_fails_a_provider_that_is_down_or_has_no_keys(db):
    status, findings = await doctor(db.url, issuer=f"http://127.0.0.1:{free_port()}")
    assert status == 1 and "cannot reach" in findings[-1]
    async with issuing() as issuer:
        issuer.keys = []
        status, findings = await doctor(db.url, issuer=issuer.url)
    assert status == 1 and "no public key" in findings[-1]


@pytest.mark.external
async def test_a_providers_certificate_is_verified(db, tmp_path, monkeypatch):
    authority, tls = Authority(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate = authority.issue("provider", "IP:127.0.0.1")
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    monkeypatch.setenv("no_proxy", "*")
    async with issuing(tls) as issuer:
        status, findings = await doctor(db.url, issuer=issuer.url)
        assert status == 1 and "certificate" in findings[-1]
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        status, findings = await doctor(db.url, issuer=issuer.url)
        assert status == 0 and "1 signing key" in findings[-1]


async def test_doctor_doubts_what_may_not_be_meant(db, tmp_path):
    file = tmp_path / "team.toml"
    file.write_text(
        f"notes_dir = '.'\n[databases.a]\nurl = '{db.url}'\noauth_allow = 'staff'\n[databases.b]\nurl = '{db.url}'"
    )
    async with issuing() as issuer:
        status, (closed, token, notes, _) = await doctor("--config", file, issuer=issuer.url, http_token=TOKEN)
    assert status == 0 and "may use b" in closed and "opens every database" in token and "one notes folder" in notes
