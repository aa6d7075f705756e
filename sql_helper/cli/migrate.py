"""The command that sets up the write ledger, for servers whose own role may not."""

import asyncio
from pathlib import Path

import click

from sql_helper import settings
from sql_helper.cli.options import config_option, url_argument
from sql_helper.errors import Code, Error


@click.command()
@url_argument
@config_option
@click.option(
    "--published",
    is_flag=True,
    help="Create it under a FOR ALL TABLES publication too. Every subscriber must have the ledger's tables already.",
)
def migrate(url: str | None, file: Path | None, published: bool) -> None:
    """Create or upgrade the write ledger; of several databases, in each that has writes on."""
    databases = settings.load(url, file).databases
    if len(databases) > 1:
        databases = [database for database in databases if database.settings.writes != "off"]
    if not databases:
        raise Error(Code.INVALID_SETTING, f"no database in {file} has writes on")
    for database in databases:
        asyncio.run(_migrate(database, published))


async def _migrate(config: settings.DatabaseConfig, published: bool) -> None:
    from sql_helper.db.profile import Purpose
    from sql_helper.features.writes.migrate import ledger_version, migrate, migrations
    from sql_helper.jobs.database import open_database

    latest = len(migrations())
    async with open_database(config) as database, database.pool.session(Purpose.LEDGER, database.limits()) as session:
        before = await ledger_version(session)
        await migrate(session, before, latest, subscribers_are_ready=published)
    state = "is already at" if before == latest else "is now at"
    click.echo(f"The write ledger of {config.name} {state} version {latest}.")
