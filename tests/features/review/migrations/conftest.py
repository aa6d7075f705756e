from pathlib import Path

import pytest

from tests.support.client import serve


@pytest.fixture(scope="module")
async def original(postgres):
    """Nobody stays connected to it, so that it can be copied."""
    async with postgres.database() as database:
        await database.execute(Path(__file__).with_name("schema.sql").read_text())
        yield database


@pytest.fixture(scope="module")
async def live(original):
    async with original.copy() as database:
        yield database


@pytest.fixture(scope="module")
async def review(live):
    async with serve(live.url) as server:

        async def text(sql):
            return (await server.call("review_sql", sql=sql)).text

        yield text
