"""The arguments that several commands share."""

from pathlib import Path

import click

url_argument = click.argument("url", required=False)
config_option = click.option(
    "--config", "file", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file of settings and databases."
)
