"""Which tokens get in, and what the others are told."""

import asyncio
import base64
import json
import time

import jwt
import pytest

from sql_helper.server.http.signin import keyring, provider
from tests.support.http import INITIALIZE, TOKEN, frame, web
from tests.support.issuer import AUDIENCE, OPENID, Key
from tests.support.waiting import eventually

METADATA = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp"
GUID = "5b1c0b1e-0000-4000-8000-000000000001"


async def knock(url, token):
    async with web(url, {"Authorization": f"Bearer {token}"}) as http:
        return await http.post("/mcp", json=frame("initialize", INITIALIZE))


async def status(url, token):
    return (await knock(url, token)).status_code


async def gets(url, token, wanted):
    async def has_it():
        return await status(url, token) == wanted

    return await eventually(has_it)


def encoded(part):
    data = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def altered(token, **claims):
    header, _, signature = token.split(".")
    return f"{header}.{encoded(claims_of(token) | claims)}.{signature}"


def with_its_own_key(issuer):
    key = Key()
    return issuer.token(key=key, header={"jwk": key.listed, "jku": f"{issuer.site}/other"})


REFUSED = {
    "not a JWT": (lambda _: "opaque-0123456789", "not a signed JWT"),
    "a list for claims": (lambda _: f"{encoded({'alg': 'ES256'})}.{encoded([])}.", "not a signed JWT"),
    "deep JSON": (lambda _: f"{encoded(b'[' * 5000)}.{encoded({})}.", "not a signed JWT"),
    "no algorithm": (lambda i: jwt.encode(claims_of(i.token()), None, "none"), "public-key"),
    "a shared secret": (lambda i: jwt.encode(claims_of(i.token()), i.keys[0].listed["x"], "HS256"), "public-key"),
    "a list for an algorithm": (lambda _: f"{encoded({'alg': ['ES256']})}.{encoded({})}.", "public-key"),
    "another key": (lambda i: i.token(key=Key()), "provider's keys"),
    "another key under a known id": (lambda i: i.token(key=Key(), header={"kid": i.keys[0].id}), "provider's keys"),
    "a key in the header": (with_its_own_key, "provider's keys"),
    "altered claims": (lambda i: altered(i.token(), sub="bob"), "provider's keys"),
    "no signature": (lambda i: i.token().rpartition(".")[0] + ".", "provider's keys"),
    "another issuer": (lambda i: i.token(iss=f"{i.url}/other"), "another issuer"),
    "the issuer with a slash": (lambda i: i.token(iss=f"{i.url}/"), "another issuer"),
    "no issuer": (lambda i: i.token(iss=None), "another issuer"),
    "another audience": (lambda i: i.token(aud=[f"{AUDIENCE}/x", "https://mcp.example.com"]), "audience"),
    "no audience": (lambda i: i.token(aud=None), "audience"),
    "expired": (lambda i: i.token(exp=int(time.time()) - 1), "expired"),
    "NaN for an expiry": (lambda i: i.token(exp=float("nan")), "expired"),
    "infinity for an expiry": (lambda i: i.token(exp=float("inf")), "when it is valid"),
    "no expiry": (lambda i: i.token(exp=None), "when it is valid"),
    "text for an expiry": (lambda i: i.token(exp="never"), "when it is valid"),
    "not valid yet": (lambda i: i.token(nbf=int(time.time()) + 300), "not valid yet"),
    "nobody's": (lambda i: i.token(sub=None), "sub claim"),
    "a subject with a line break": (lambda i: i.token(sub="a\nb"), "sub claim"),
    "an ID token with a nonce": (lambda i: i.token(nonce="n"), "ID token"),
    "an ID token with a hash": (lambda i: i.token(at_hash="h"), "ID token"),
    "Keycloak's ID token": (lambda i: i.token(typ="ID"), "ID token"),
    "Entra's ID token": (lambda i: i.token(aud=GUID), "ID token"),
    "a logout token": (lambda i: i.token(header={"typ": "logout+jwt"}), "not an access token"),
    "bound to a key": (lambda i: i.token(cnf={"jkt": "x"}), "holder's key"),
}


@pytest.mark.parametrize("name", REFUSED)
async def test_a_bad_token_gets_401_with_its_reason(serving, issuer, name):
    make, reason = REFUSED[name]
    async with serving(oauth_audience=[AUDIENCE, GUID]) as url:
        response = await knock(url, make(issuer))
    challenge = response.headers["www-authenticate"]
    assert response.status_code == 401 and reason in response.text
    assert challenge.startswith('Bearer error="invalid_token"') and f'resource_metadata="{METADATA}"' in challenge


async def test_the_forms_in_which_providers_write_a_good_token(serving, issuer):
    issuer.keys += [Key("RS256"), Key("PS256"), Key("EdDSA")]
    tokens = [
        *(issuer.token(key=key) for key in issuer.keys),
        issuer.token(header={"kid": None}),
        issuer.token(header={"typ": "at+jwt"}),
        issuer.token(aud=["account", AUDIENCE], typ="Bearer", nonce="n", scope="openid"),
        issuer.token(aud=f"{AUDIENCE}/"),
        issuer.token(aud=GUID, scp="use"),
        issuer.token(nbf=int(time.time()) + 20, iat=int(time.time()) + 20),
    ]
    async with serving(oauth_audience=[AUDIENCE, GUID]) as url:
        assert [await status(url, token) for token in tokens] == [200] * len(tokens)


@pytest.mark.filterwarnings("ignore:The RSA key is 1024 bits")
async def test_a_listed_key_signs_only_if_it_is_fit_to(serving, issuer):
    short, for_encryption, for_pss = Key("RS256", bits=1024), Key(), Key("RS256")
    for_encryption.listed["use"] = "enc"
    for_pss.listed["alg"] = "PS256"
    broken = Key()
    broken.listed = {"kty": "EC", "crv": "P-256", "x": 1}
    issuer.keys += [short, for_encryption, for_pss, broken]
    async with serving() as url:
        assert [await status(url, issuer.token(key=key)) for key in issuer.keys] == [200, 401, 401, 401, 401]


@pytest.mark.parametrize(
    ("claim", "allowed", "admitted", "refused"),
    [
        ("groups", "staff", [["a", "staff"], "staff"], [["Staff"], "staff a", [], None, {"staff": 1}, [["staff"]]]),
        ("groups", "7", [[7]], [[True], [70]]),
        ("groups", "", [], [["staff"], [""]]),
        ("email", "Kim@example.com", ["kim@EXAMPLE.com"], ["\u212aim@example.com", "kim@example.com.net"]),
        ("sub", "alice", ["alice"], ["Alice"]),
        ("scope", "sql", ["openid sql"], ["nosql"]),
        ("https://example.com/roles", "staff", [["staff"]], [["guest"]]),
    ],
)
async def test_a_valid_token_opens_only_what_its_claim_matches(serving, issuer, claim, allowed, admitted, refused):
    async with serving(oauth_claim=claim, oauth_allow=allowed) as url:
        for value in admitted:
            assert await status(url, issuer.token(**{claim: value})) == 200
        for value in refused:
            response = await knock(url, issuer.token(**{claim: value}))
            assert response.status_code == 403 and f"{claim} claim" in response.text
            assert "www-authenticate" not in response.headers


async def test_a_nested_claim(serving, issuer):
    async with serving(oauth_claim="resource_access.sql.example.roles") as url:
        assert await status(url, issuer.token(resource_access={"sql.example": {"roles": ["staff"]}})) == 200
        assert await status(url, issuer.token(resource_access={"other": {"roles": ["staff"]}})) == 403


async def test_an_address_that_is_not_verified_opens_nothing(serving, issuer):
    async with serving(oauth_claim="email", oauth_allow="kim@example.com") as url:
        for mark, wanted in (True, 200), ("true", 200), (False, 403), ("false", 403):
            response = await knock(url, issuer.token(email="kim@example.com", email_verified=mark))
            assert (response.status_code, "not verified" in response.text) == (wanted, wanted == 403)


async def test_a_host_finds_the_provider_from_any_route(serving, issuer):
    async with serving(oauth_scopes="sql email") as url, web(url, {"Host": "mcp.example.com"}) as http:
        for method, path in ("POST", "/mcp"), ("GET", "/mcp"), ("GET", "/sse"), ("POST", "/messages/"):
            response = await http.request(method, path)
            assert response.status_code == 401
            assert response.headers["www-authenticate"] == f'Bearer resource_metadata="{METADATA}", scope="sql email"'
        for path in "/mcp", "/sse", "":
            metadata = (await http.get(f"/.well-known/oauth-protected-resource{path}")).json()
            assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [issuer.url])
            assert metadata["scopes_supported"] == ["sql", "email"]
        assert (await http.get("/.well-known/oauth-authorization-server")).status_code == 404


@pytest.mark.parametrize("audience", ["https://MCP.example.com:443/mcp", "https://mcp.example.com"])
async def test_a_token_for_the_resource_in_the_metadata_is_taken(serving, issuer, audience):
    async with serving(oauth_audience=audience) as url, web(url, {}) as http:
        resource = (await http.get("/.well-known/oauth-protected-resource")).json()["resource"]
        assert await status(url, issuer.token(aud=resource)) == 200


async def test_a_token_in_the_url_is_refused(serving, issuer):
    token = issuer.token()
    async with serving() as url, web(url, {}) as http:
        alone = await http.post("/mcp", params={"access_token": token})
        beside = await http.post("/mcp", params={"x": token}, headers={"Authorization": f"Bearer {token}"})
    assert (alone.status_code, beside.status_code) == (401, 400)
    assert "in the URL" in alone.text and "in the URL" in beside.text


async def test_the_single_token_works_beside_sign_in_only_if_it_is_set(serving, issuer):
    async with serving(http_token=TOKEN) as url:
        assert [await status(url, token) for token in (TOKEN, issuer.token(), f"{TOKEN}x")] == [200, 200, 401]
    async with serving() as url:
        assert await status(url, TOKEN) == 401


@pytest.mark.parametrize(
    ("path", "setting", "metadata_path"),
    [
        ("/realms/team", "/realms/team/", f"/realms/team{OPENID}"),
        ("/", "", OPENID),
        ("/team", "/team", "/.well-known/oauth-authorization-server/team"),
    ],
)
async def test_the_issuer_is_spelt_as_the_provider_spells_it(
    serving, issuer, monkeypatch, path, setting, metadata_path
):
    issuer.url, issuer.metadata_path = issuer.site + path, metadata_path
    issuer.answering.clear()
    monkeypatch.setattr(keyring, "_FIRST_ANSWER_SECONDS", 30)
    async with serving(oauth_issuer=issuer.site + setting) as url, web(url, {}) as http:
        asyncio.get_running_loop().call_later(0.1, issuer.answering.set)
        assert (await http.get("/.well-known/oauth-protected-resource")).json()["authorization_servers"] == [issuer.url]
        assert await status(url, issuer.token()) == 200


async def test_a_new_key_works_at_once_and_the_one_that_it_replaces_does_not(serving, issuer):
    old = issuer.token()
    async with serving() as url:
        assert await status(url, old) == 200
        issuer.keys = [Key()]
        assert await asyncio.gather(*(status(url, issuer.token()) for _ in range(5))) == [200] * 5
        assert (await status(url, old), issuer.key_fetches) == (401, 2)


async def test_a_withdrawn_key_stops_working_by_itself(serving, issuer, monkeypatch):
    monkeypatch.setattr(keyring, "REFRESH_SECONDS", 0.1)
    old = issuer.token()
    async with serving() as url:
        assert await status(url, old) == 200
        issuer.keys = [Key()]
        assert await gets(url, old, 401)


async def test_bad_tokens_do_not_drive_fetches(serving, issuer, monkeypatch):
    monkeypatch.setattr(keyring, "PAUSE_SECONDS", 600)
    async with serving() as url:
        assert await status(url, issuer.token()) == 200
        for claims in {"exp": 1}, {"aud": "other"}, {"iss": "other"}, {"header": {"kid": issuer.keys[0].id}}:
            assert await status(url, issuer.token(key=Key(), **claims)) == 401
        assert issuer.key_fetches == 1
        for _ in range(20):
            assert await status(url, issuer.token(key=Key())) == 401
        assert issuer.key_fetches == 2


async def test_a_fetch_that_hangs_holds_up_only_the_token_that_needs_it(serving, issuer):
    async with serving() as url:
        assert await status(url, issuer.token()) == 200
        issuer.answering.clear()
        issuer.keys.append(Key())
        waiting = asyncio.create_task(status(url, issuer.token(key=issuer.keys[1])))
        await eventually(lambda: issuer.hanging)
        assert await status(url, issuer.token()) == 200 and not waiting.done()
        issuer.answering.set()
        assert await waiting == 200


@pytest.mark.parametrize("fault", ["answers 503", "did not answer"])
async def test_known_keys_work_while_the_provider_is_down(serving, issuer, monkeypatch, caplog, fault):
    async with serving() as url:
        assert await status(url, issuer.token()) == 200
        issuer.is_down = True
        if fault == "did not answer":
            monkeypatch.setattr(provider, "_SECONDS", 0.2)
            issuer.answering.clear()
        assert await status(url, issuer.token(key=Key())) == 401
        assert await status(url, issuer.token()) == 200
    assert fault in caplog.text and "keep working" in caplog.text


async def test_it_starts_while_the_provider_is_down_and_recovers(serving, issuer, monkeypatch):
    monkeypatch.setattr(keyring, "PAUSE_SECONDS", 0.1)
    issuer.is_down = True
    async with serving() as url:
        response = await knock(url, issuer.token())
        assert response.status_code == 503 and "retry-after" in response.headers
        issuer.is_down = False
        await eventually(lambda: issuer.key_fetches)
        assert await gets(url, issuer.token(), 200)
