import pytest

from tests.support.client import serve


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@pytest.fixture(scope="module")
async def exporter(shop, folder):
    async with serve(shop.url, export_dir=folder) as server:
        yield server


@pytest.fixture
def export(exporter, folder):
    for path in folder.iterdir():
        path.unlink()

    async def run(sql, name, **more):
        return await exporter.settle(await exporter.call("export_query", sql=sql, file_name=name, **more))

    return run
