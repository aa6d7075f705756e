"""Search by meaning, with the real model. The first run fetches it from the model hub."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.client import serve
from tests.support.waiting import eventually

TABLES = "singer (name text, age int)", "stadium (capacity int)", "invoice (total numeric)", "automobile (maker text)"


async def once_loaded(server, search):
    async def is_ready():
        return "still loading" not in (await server.call("search_schema", search=search)).status

    await eventually(is_ready, seconds=300)
    return await server.call("search_schema", search=search)


@pytest.mark.external
async def test_synonyms_are_found_with_the_model_from_the_hub_or_a_folder(db, tmp_path):
    from huggingface_hub import constants, hf_hub_download

    await db.execute("".join(f"CREATE TABLE {table};" for table in TABLES))
    hub = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("HF_", "SSL_")) or name.lower().endswith("_proxy")
    }
    env = hub | {"HF_HUB_CACHE": constants.HF_HUB_CACHE, "XDG_CACHE_HOME": tmp_path}
    async with serve(db.url, env=env, semantic_search="on") as server:
        assert "still loading" in (await server.call("search_schema", search="vocalists")).status
        assert "\n\nsinger:" in (await once_loaded(server, "how many vocalists are there?")).text
        await db.execute("CREATE TABLE physician (name text)")
        assert "\n\nphysician:" in (await once_loaded(server, "doctors")).text
    with closing(sqlite3.connect(tmp_path / "sql-helper/vectors.sqlite")) as cache:
        assert cache.execute("SELECT count(*) FROM vectors").fetchone()[0] > len(TABLES)

    for name, source in ("model.onnx", "onnx/model_quantized.onnx"), ("tokenizer.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", source, local_files_only=True))
    async with serve(
        db.url, env={"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": tmp_path}, semantic_search=tmp_path
    ) as server:
        assert "\n\nautomobile:" in (await once_loaded(server, "cars")).text


async def test_without_its_model_a_search_goes_by_words_and_says_why(db, tmp_path):
    await db.execute(f"CREATE TABLE {TABLES[0]}")
    async with serve(db.url, semantic_search=tmp_path) as server:
        reply = await once_loaded(server, "singers")
    assert "not checked: meanings, as the model could not be loaded" in reply.status
    assert "\n\nsinger:" in reply.text
