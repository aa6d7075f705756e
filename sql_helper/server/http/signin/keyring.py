"""Keeps the provider's keys, and follows their rotation. A token with a known key never waits for a fetch."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jwt import PyJWK

from sql_helper.errors import Error
from sql_helper.jobs.job import internal_error
from sql_helper.server.http.signin.provider import fetch_provider

log = logging.getLogger(__name__)

# A key that the provider withdraws works for this long at most.
REFRESH_SECONDS = 300
# However many tokens name unknown keys, they cause one fetch in this time. A fetch that failed is repeated after it.
PAUSE_SECONDS = 5
_FIRST_ANSWER_SECONDS = 2


class Keyring:
    def __init__(self, issuer: str) -> None:
        self.issuer = issuer
        """In the provider's own spelling, once it has answered."""
        self.keys: list[PyJWK] = []
        self._configured_issuer = issuer
        self._fetching: asyncio.Task[None] | None = None
        self._fault: str | None = None
        self._next_on_demand = 0.0

    async def look_for_new_keys(self) -> None:
        """Waits for the fetch under way, or for a new one unless tokens have just caused one."""
        if not self._fetching:
            if time.monotonic() < self._next_on_demand:
                return
            self._fetching = asyncio.create_task(self._fetch_on_demand())
        # Others wait for it too, so a client that leaves must not cancel it.
        await asyncio.wait([self._fetching])

    async def issuer_for_hosts(self) -> str:
        """Waits a little for the provider's first answer, since a host refuses any spelling but the provider's."""
        if self._fetching and not self.keys and not self._fault:
            await asyncio.wait([self._fetching], timeout=_FIRST_ANSWER_SECONDS)
        return self.issuer

    async def refresh_forever(self) -> None:
        while True:
            self._fetching = self._fetching or asyncio.create_task(self._fetch())
            await self._fetching
            await asyncio.sleep(PAUSE_SECONDS if self._fault else REFRESH_SECONDS)

    async def _fetch_on_demand(self) -> None:
        await self._fetch()
        self._next_on_demand = time.monotonic() + PAUSE_SECONDS

    async def _fetch(self) -> None:
        try:
            provider = await fetch_provider(self._configured_issuer)
        except Exception as failure:
            error = failure if isinstance(failure, Error) else internal_error(failure)
            self._note_fault(error.message)
        else:
            self.issuer, self.keys = provider.issuer, provider.keys
            self._note_fault(None if provider.keys else f"{provider.issuer} lists no public key for signing")
        finally:
            self._fetching = None

    def _note_fault(self, fault: str | None) -> None:
        if fault and fault != self._fault:
            effect = "The keys already known keep working." if self.keys else "Nobody can sign in until that is mended."
            log.warning("sign-in: %s. %s", fault, effect)
        elif self._fault and not fault:
            log.warning("sign-in: the provider's keys have been fetched again")
        self._fault = fault


@asynccontextmanager
async def open_keyring(issuer: str) -> AsyncIterator[Keyring]:
    """Does not wait for the provider, so that the server starts while that is down."""
    keyring = Keyring(issuer)
    refreshing = asyncio.create_task(keyring.refresh_forever())
    try:
        yield keyring
    finally:
        refreshing.cancel()
