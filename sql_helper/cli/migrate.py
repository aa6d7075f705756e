"""The command that sets up the write ledger, for servers whose own role may not."""

import asyncio

import click

from sql_helper import dsn, settings


@click.command()
@click.argument("url", required=False)
def migrate(url: str | None) -> None:
    """Create or upgrade the write ledger."""
    asyncio.run(_migrate(settings.load(), dsn.parse(url or settings.database_url())))


async def _migrate(options: settings.Settings, target: dsn.Target) -> None:
    from sql_helper.features.writes.migrate import migrate, migrations
    from sql_helper.jobs.database import Database

    database = Database("default", options, target)
    await database.pool.open()
    try:
        async with database.pool.transaction(database.limits(), writes=True) as session:
            before = await migrate(session)
    finally:
        database.pool.close()
    state = "is already at" if before == len(migrations()) else "is now at"
    click.echo(f"The write ledger of {database.name} {state} version {len(migrations())}.")
