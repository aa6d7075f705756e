"""The command by which a person says yes to a write, when the host cannot ask them."""

import sys

import click

from sql_helper.errors import Code, Error
from sql_helper.features.writes import approvals


@click.command()
@click.argument("code")
def approve(code: str) -> None:
    """Show a refused write, and approve it. The refusal gives the CODE."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Error(
            Code.INVALID_ARGUMENT,
            "approve needs a person at a terminal, and takes no answer from a pipe or a file",
            next_step="Type the command into a terminal yourself.",
        )
    question = approvals.find(code)
    click.echo(question.text)
    typed = click.prompt("\nType yes to approve it", default="", show_default=False)
    is_yes = typed.strip().lower() == "yes"
    approvals.answer(question, is_yes=is_yes)
    if not is_yes:
        raise Error(Code.DECLINED, "not approved, and nothing was changed")
    minutes = approvals.LASTS_SECONDS // 60
    click.echo(f"Approved. The same call will run once, if it is sent in the next {minutes} minutes.")
