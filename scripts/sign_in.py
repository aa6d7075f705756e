"""Takes the SDK's own client through the whole sign-in, against npm's oidc-provider on loopback.

The client is given the server's URL alone. It finds the provider, registers there, and gets its token with PKCE.
"""

import asyncio
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from mcp import Client, MCPError
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from scripts.programs import find, report, serving

_PROVIDER = "oidc-provider@9.16.1"
_WHO = "SELECT current_setting('application_name'), count(*) FROM customers"
_SECONDS = 60


class _Person:
    """Does in the provider's pages what a person does in a browser, and notes each request and its answer."""

    def __init__(self, login: str) -> None:
        self._login = login
        self._visits: list[asyncio.Task[None]] = []
        self.trail: list[httpx2.Response] = []

    def http(self, auth: BrowserAuth | None = None, follow_redirects: bool = False) -> httpx2.AsyncClient:
        hooks = {"response": [self._note]}
        return httpx2.AsyncClient(auth=auth, follow_redirects=follow_redirects, event_hooks=hooks, trust_env=False)

    async def open_url(self, url: str) -> None:
        self._visits.append(asyncio.create_task(self._fill_in_the_forms(url)))

    def story(self) -> str:
        return "\n".join(f"{step.status_code} {step.request.method} {step.url.path}" for step in self.trail)

    async def _fill_in_the_forms(self, url: str) -> None:
        async with self.http(follow_redirects=True) as browser:
            page = await browser.get(url)
            while prompt := re.search(r'name="prompt" value="(\w+)"', page.text):
                page = await browser.post(page.url, data={"prompt": prompt[1], "login": self._login, "password": "any"})

    async def _note(self, response: httpx2.Response) -> None:
        self.trail.append(response)


@contextmanager
def _provider(audience: str) -> Iterator[str]:
    """Gives its issuer."""
    with tempfile.TemporaryDirectory() as folder:
        install = [find("npm"), "install", "--silent", "--ignore-scripts", "--prefix", folder, _PROVIDER]
        subprocess.run(install, check=True, timeout=300)
        program = shutil.copy(Path(__file__).with_name("provider.mjs"), folder)
        with subprocess.Popen([find("node"), program, audience], stdout=subprocess.PIPE, encoding="utf-8") as provider:
            assert provider.stdout
            try:
                issuers = (line.split()[1] for line in provider.stdout if line.startswith("issuer "))
                yield next(issuers, None) or sys.exit("the provider did not start")
            finally:
                provider.terminate()


async def _query(url: str, person: _Person, era: str) -> str:
    """Empty if the server refuses."""
    auth = BrowserAuth("sign-in check", open_url=person.open_url, http_client_factory=person.http)
    answer = ""
    try:
        async with (
            asyncio.timeout(_SECONDS),
            person.http(auth) as http,
            Client(streamable_http_client(url, http_client=http), mode=era) as client,
        ):
            answer = str((await client.call_tool("run_read_query", {"sql": _WHO})).content)
    except* MCPError:
        pass
    return answer


async def _check(url: str) -> bool:
    results = []
    for era in "legacy", "2026-07-28":
        alice, bob = _Person("alice"), _Person("bob")
        answer = await _query(url, alice, era)
        used_pkce = any(step.url.params.get("code_challenge_method") == "S256" for step in alice.trail)
        results.append(report(f"{era}: finds the provider and signs in with PKCE", used_pkce, alice.story()))
        is_named = r"sql-helper alice@example.com\t500" in answer
        results.append(report(f"{era}: runs a query under the person's name", is_named, answer))
        is_refused = not await _query(url, bob, era) and bob.trail[-1].status_code == 403
        results.append(report(f"{era}: a person outside the group gets 403", is_refused, bob.story()))
    return all(results)


def _free_port() -> int:
    """The provider must know the server's URL before the server can be told the provider's."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


if __name__ == "__main__":
    port = _free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    with (
        _provider(url) as issuer,
        serving(port, oauth_issuer=issuer, oauth_audience=url, oauth_allow="analysts", oauth_scopes="sql"),
    ):
        sys.exit(not asyncio.run(_check(url)))
