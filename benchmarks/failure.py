"""The one way that a run stops without a table."""

import click


class Failure(click.ClickException):
    """Shown as its message alone, with exit status 1."""
