import pytest

from sql_helper.errors import Error
from tests.support.client import serve
from tests.support.hosting import Hosting, choose
from tests.support.postgres import Postgres

_HOSTING = pytest.StashKey[Hosting]()


def pytest_configure(config):
    try:
        config.stash[_HOSTING] = choose()
    except Error as error:
        raise pytest.UsageError(str(error)) from None


def pytest_report_header(config):
    return f"PostgreSQL: {config.stash[_HOSTING]}"


@pytest.fixture(scope="session")
def hosting(pytestconfig):
    return pytestconfig.stash[_HOSTING]


@pytest.fixture(scope="session")
async def postgres(hosting):
    with hosting.running() as (host, port, password):
        yield await Postgres.at(host, port, password, hosting.bin_dir)


@pytest.fixture
async def db(postgres):
    async with postgres.database() as database:
        yield database


@pytest.fixture(scope="module")
async def shop(postgres):
    async with postgres.database(sample=True) as database:
        yield database


@pytest.fixture(scope="module")
async def server(shop):
    async with serve(shop.url) as running:
        yield running


@pytest.fixture
def cluster(hosting):
    with hosting.cluster() as own:
        yield own
