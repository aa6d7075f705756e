"""The command that shows the server at work."""

import click


@click.command()
def demo() -> None:
    """Tour the server on a throwaway sample database."""
    import asyncio

    from sql_helper.demo.shop import sample_database

    click.echo("Starting a throwaway PostgreSQL with a sample shop...")
    with sample_database() as url:
        from sql_helper.demo.tour import show_tour

        asyncio.run(show_tour(url))
    click.echo("\nThe database is gone again. To let a host explore it, add --demo to the args in its settings.")
