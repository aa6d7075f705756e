"""The command that prints the SQL for a least-privilege role."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sql_helper import settings
from sql_helper.cli.options import config_option
from sql_helper.errors import Code, Error
from sql_helper.text.near import did_you_mean

if TYPE_CHECKING:
    from sql_helper.features.role.catalog import Catalog


def _split(_: click.Context, __: click.Parameter, values: Sequence[str]) -> list[str]:
    parts = []
    for value in values:
        parts += [part.strip() for part in value.split(",")]
    # An unset shell variable must not come to mean "every schema" or "hide nothing".
    if not all(parts):
        raise click.BadParameter("a value is empty")
    return parts


@click.command()
@click.argument("name")
@click.option("--schemas", multiple=True, callback=_split, metavar="A,B", help="Schemas to open. Default: all.")
@click.option(
    "--hide",
    multiple=True,
    callback=_split,
    metavar="PATTERN,...",
    help="Columns to keep from the role, as globs: column, table.column or schema.table.column.",
)
@click.option(
    "--writes",
    type=click.Choice(["off", "rows"]),
    is_flag=False,
    flag_value="rows",
    default="off",
    help="Also allow INSERT, UPDATE and DELETE.",
)
@click.option("--database", metavar="NAME", help="Which of several configured databases. Default: the first.")
@config_option
def role(name: str, schemas: list[str], hide: list[str], writes: str, database: str | None, file: Path | None) -> None:
    """Print SQL that creates a least-privilege role. Changes nothing itself."""
    from sql_helper.features.role import plan, script

    config = _pick(settings.load(None, file).databases, database)
    plan.check_name(name)
    catalog = asyncio.run(_read(config, name))
    planned = plan.make(catalog, name, schemas, hide, writes=writes == "rows")
    # As bytes: the script declares UTF-8, whatever the console's encoding is.
    click.echo(script.render(planned).encode(), nl=False)
    for gap in planned.gaps:
        click.echo(f"WARNING: {gap.problem} To close this:\n  {gap.fix}", err=True)


def _pick(configs: Sequence[settings.DatabaseConfig], name: str | None) -> settings.DatabaseConfig:
    if name is None:
        return configs[0]
    by_name = {config.name: config for config in configs}
    if name not in by_name:
        advice = did_you_mean(name, by_name)
        raise Error(Code.INVALID_ARGUMENT, f"no database is configured as {name!r}", next_step=advice)
    return by_name[name]


async def _read(config: settings.DatabaseConfig, name: str) -> "Catalog":
    from sql_helper.db.profile import Purpose
    from sql_helper.features.role import catalog
    from sql_helper.jobs.database import open_database

    async with open_database(config) as database, database.pool.session(Purpose.CATALOG, database.limits()) as session:
        return await catalog.read(session, name)
