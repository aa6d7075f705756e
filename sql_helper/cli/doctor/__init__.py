"""The command that finds out why something does not connect."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

import click

from sql_helper.cli.doctor.diagnostic import Diagnostic, Level
from sql_helper.cli.options import config_option, url_argument

_COLOURS = {Level.OK: "green", Level.WARN: "yellow", Level.FAIL: "red"}


@click.command()
@url_argument
@config_option
@click.option(
    "--host-config", type=click.Path(path_type=Path), metavar="FILE", help="Check a host's JSON or TOML file instead."
)
def doctor(url: str | None, file: Path | None, host_config: Path | None) -> None:
    """Check the settings, each database, any provider for sign-in, and the stdio handshake.

    Each fault comes with its fix. The exit status is 1 if a check failed; warnings leave it 0.
    """
    counts = asyncio.run(_show(_findings(url, file, host_config)))
    click.echo(f"\n{counts[Level.OK]} passed, {counts[Level.WARN]} to consider, {counts[Level.FAIL]} to fix.")
    if counts[Level.FAIL]:
        raise SystemExit(1)


async def _findings(url: str | None, file: Path | None, host_config: Path | None) -> AsyncIterator[Diagnostic]:
    from sql_helper.cli.doctor import host, setup

    # A host does not pass this shell's settings on, so they count beside its file only when they are named.
    if url or file or not host_config:
        async for finding in setup.check(url, file):
            yield finding
    if host_config:
        async for finding in host.check(host_config):
            yield finding


async def _show(findings: AsyncIterator[Diagnostic]) -> Counter[Level]:
    counts: Counter[Level] = Counter()
    async for finding in findings:
        counts[finding.level] += 1
        click.echo(_render(finding))
    return counts


def _render(finding: Diagnostic) -> str:
    label = click.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
    body = f"{finding.topic}: {finding.text}"
    if finding.fix:
        body += f"\nFix: {finding.fix}"
    printable = body.encode(errors="replace").decode()
    return f"{label}  " + printable.replace("\n", "\n      ")
