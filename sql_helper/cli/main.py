"""The entry point: picks a command, and reports its errors without a traceback."""

import io
import sys
from importlib import import_module
from typing import Any, cast

import click

from sql_helper import __version__
from sql_helper.errors import Error

_COMMANDS = ["serve", "demo", "doctor", "config", "role", "migrate", "approve"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        module = import_module(f"sql_helper.cli.{cmd_name}")
        return cast(click.Command, getattr(module, cmd_name))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*_COMMANDS, "-h", "--help", "--version"):
            args = ["serve", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            click.echo(str(error), err=True)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sql-helper")
def main() -> None:
    """A PostgreSQL server for the Model Context Protocol.

    With no command, `sql-helper [URL]` serves a host on stdio.
    """
    # On Windows a pipe has the system's code page, which lacks most of the letters that a name may have.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
