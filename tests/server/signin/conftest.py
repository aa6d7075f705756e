import json
import os
from contextlib import asynccontextmanager

import pytest

from sql_helper import settings
from tests.support.http import in_process
from tests.support.issuer import AUDIENCE, issuing


@pytest.fixture
async def issuer():
    async with issuing() as running:
        yield running


@pytest.fixture
def serving(issuer, shop, tmp_path, monkeypatch):
    """Starts a server in this process, for the group `staff`, and gives its URL. Keywords are settings."""
    for name in [name for name in os.environ if name.startswith(settings.PREFIX)]:
        monkeypatch.delenv(name)

    @asynccontextmanager
    async def serve(url=shop.url, capacity=None, limits=None, **values):
        usual = {"oauth_issuer": issuer.url, "oauth_audience": AUDIENCE, "oauth_allow": "staff"}
        file = tmp_path / "settings.toml"
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in (usual | values).items()))
        async with in_process(settings.load(url, file), capacity, **limits or {}) as address:
            yield address

    return serve
