"""The command: loads each schema, tries its queries and prints the report."""

import tempfile
from pathlib import Path

import click

from benchmarks.answers import report, trial
from benchmarks.answers.database import Database
from benchmarks.answers.schemas import SCHEMAS
from benchmarks.failure import Failure
from sql_helper.demo.cluster import Cluster
from sql_helper.errors import Error

# The machine's time zone would move rows between days, and autovacuum would change statistics in mid-run.
_SETTINGS = {"timezone": "UTC", "autovacuum": "off"}


@click.command()
@click.option("--seed", default=1, show_default=True, help="Chooses the mutants.")
@click.option("--show", is_flag=True, help="Print each false alarm, unchecked right query and missed mutant.")
def main(seed: int, show: bool) -> None:
    """Count the warnings on right queries and on their mutants, on a throwaway PostgreSQL."""
    results = trial.Results()
    with tempfile.TemporaryDirectory() as folder, Cluster(settings=_SETTINGS) as cluster:
        for schema in SCHEMAS:
            click.echo(f"Running {schema.name}", err=True)
            trial.run(schema, Database(cluster, schema), seed, Path(folder), results)
    if show:
        for case in report.cases(results):
            click.echo(case)
    click.echo(report.summary(results))
    if not report.goals_met(results):
        raise Failure("a goal is missed")


if __name__ == "__main__":
    try:
        main(prog_name="python -m benchmarks.answers")
    except Error as error:
        raise SystemExit(str(error)) from None
