from pathlib import Path

import pytest


@pytest.fixture(scope="module")
async def shop(shop):
    await shop.execute(Path(__file__).with_name("extras.sql").read_text(encoding="utf-8"))
    return shop
