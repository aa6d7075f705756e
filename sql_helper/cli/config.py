"""The command that prints a host's entry for this server."""

import os
from pathlib import Path

import click

from sql_helper.cli.hosts.table import HOSTS, ISSUER_VARIABLE
from sql_helper.cli.options import config_option


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS), case_sensitive=False))
@config_option
@click.option("--url", metavar="URL", help="Print the entry for a server that runs with --http at this address.")
@click.option("--sign-in", is_flag=True, help="With --url: people sign in there, so the entry has no token.")
@click.option("--demo", is_flag=True, help="Print an entry that serves the sample database.")
@click.option("--show-secrets", is_flag=True, help="Put passwords and the token in the entry.")
def config(host: str, file: Path | None, url: str | None, sign_in: bool, demo: bool, show_secrets: bool) -> None:
    """Print the entry that a host needs, with the settings now in force.

    The entry goes to stdout. Where it belongs, and anything left to fill in, goes to stderr.
    """
    from sql_helper.cli.hosts import entries

    if sum([url is not None, file is not None, demo]) > 1:
        raise click.UsageError("give only one of --url, --config and --demo")
    if sign_in and url is None:
        raise click.UsageError("--sign-in goes with --url")
    if url is None:
        entry = entries.local(HOSTS[host], file, demo=demo, show_secrets=show_secrets)
    elif sign_in or os.environ.get(ISSUER_VARIABLE):
        entry = entries.with_sign_in(HOSTS[host], url)
    else:
        entry = entries.with_token(HOSTS[host], url, show_secrets=show_secrets)
    click.echo(entry.text())
    place = f"Add this to {entry.host.place}, beside any other servers."
    check = "Check the file with `sql-helper doctor --host-config FILE`, then quit and restart the host."
    click.echo("\n".join(["", place, *entry.notes, check]), err=True)
