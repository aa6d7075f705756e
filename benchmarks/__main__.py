"""The command: sets the stage, runs the chosen workloads and prints the table."""

import tempfile
from functools import partial
from pathlib import Path

import click

from benchmarks import npm, publish, report, servers
from benchmarks.workloads import WORKLOADS
from benchmarks.workloads.workload import Bench
from sql_helper.demo.cluster import Cluster
from sql_helper.errors import Error


@click.command()
@click.option(
    "--workload",
    "-w",
    "names",
    type=click.Choice(list(WORKLOADS)),
    multiple=True,
    help="Run only this one; may be repeated.",
)
@click.option("--quick", is_flag=True, help="A tenth of the rounds: for a check, not for publishing.")
@click.option(
    "--postgres-bin",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds initdb and postgres. Default: those that the demo uses.",
)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=npm.default_cache(),
    show_default=True,
    help="Where the peers are installed.",
)
@click.option(
    "--publish", "publishes", is_flag=True, help="Run the published workloads, and write their figures into the docs."
)
def main(names: tuple[str, ...], quick: bool, publishes: bool, postgres_bin: Path | None, cache: Path) -> None:
    """Time sql-helper beside its peers over stdio, on a throwaway PostgreSQL. Prints a Markdown table."""
    if publishes and (names or quick):
        raise click.UsageError("--publish takes neither --workload nor --quick")
    if publishes:
        names = publish.WORKLOADS
    node = npm.find_node()
    with tempfile.TemporaryDirectory() as temporary, Cluster(bin_dir=postgres_bin) as cluster:
        folder = Path(temporary)
        servers_for = partial(servers.prepare, node=node, cache=cache, folder=folder)
        bench = Bench(servers_for(cluster.url()), folder, quick, cluster, servers_for)
        cluster.run_script(Path(__file__).with_name("data.sql").read_text(encoding="utf-8"), "postgres")
        figures = []
        for name in names or WORKLOADS:
            click.echo(f"Running {name}", err=True)
            figures += WORKLOADS[name](bench)
        conditions = report.conditions(_postgres_version(bench), node.version)
    click.echo(f"{report.tables(bench.servers, figures)}\n\n{conditions}")
    if publishes:
        publish.publish(bench.servers, figures, conditions)
    if quick:
        click.echo("A quick run: too few rounds for steady figures.")


def _postgres_version(bench: Bench) -> str:
    server = bench.servers[0]
    with server.client(bench.folder) as client:
        (row,) = server.parse_rows(client.call(server.read_tool, {"sql": "SHOW server_version"}).texts)
    return row["server_version"].split()[0]


if __name__ == "__main__":
    try:
        main(prog_name="python -m benchmarks")
    except Error as error:
        raise SystemExit(str(error)) from None
