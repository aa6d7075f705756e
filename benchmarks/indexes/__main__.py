"""The command: loads each workload, takes each advisor's indexes, builds them, and prints a table."""

import tempfile
from pathlib import Path

import click

from benchmarks.indexes import advisors, measure, workloads
from benchmarks.indexes.advisors import Advised
from sql_helper.demo.cluster import Cluster
from sql_helper.errors import Error

# Workers and JIT would make the times depend on the cores that happen to be free.
_SETTINGS = {
    "shared_preload_libraries": "pg_stat_statements",
    "shared_buffers": "512MB",
    "autovacuum": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
}
_WORKLOADS = {"tpch": workloads.tpch, "helpdesk": workloads.helpdesk}
_HEAD = (
    "| Workload | Advice | Indexes | Size, MB | Plan cost | Run time, s | Time to advise, s |\n|---|---|" + "---:|" * 5
)


@click.command()
@click.option("--python", default="3.12", show_default=True, help="The Python for Postgres MCP Pro: 3.12 or later.")
@click.option("--show", is_flag=True, help="Print the advised statements.")
@click.argument("names", nargs=-1, type=click.Choice(list(_WORKLOADS)))
def main(python: str, show: bool, names: tuple[str, ...]) -> None:
    """Compare index advice on a throwaway PostgreSQL, which needs HypoPG and pg_stat_statements."""
    with tempfile.TemporaryDirectory() as folder, Cluster(settings=_SETTINGS) as cluster:
        program = advisors.install_pro(python, Path(folder))
        click.echo(f"PostgreSQL {cluster.run_script('SHOW server_version')}\n\n{_HEAD}")
        for name in names or _WORKLOADS:
            workload = _WORKLOADS[name](cluster)
            url = cluster.url(workload.name)
            if workload.is_recorded:
                measure.record(cluster, workload)
            advice = {
                "None": Advised([], 0),
                "sql-helper": advisors.ours(workload, url, Path(folder)),
                "Postgres MCP Pro": advisors.pro(program, workload, url, measure.columns(cluster, workload)),
            }
            for advisor, advised in advice.items():
                measured = measure.measure(cluster, workload, advised.statements)
                click.echo(_row(workload.name, advisor, advised, measured))
                if show:
                    click.echo("\n".join(advised.statements), err=True)


def _row(workload: str, advisor: str, advised: Advised, measured: measure.Measured) -> str:
    built = sum(statement.startswith("CREATE") for statement in advised.statements)
    seconds = f"{'over ' if measured.given_up else ''}{measured.seconds:.2f}"
    cells = (
        workload,
        advisor,
        built,
        f"{measured.megabytes:.0f}",
        f"{measured.cost:,.0f}",
        seconds,
        f"{advised.seconds:.1f}",
    )
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    try:
        main(prog_name="python -m benchmarks.indexes")
    except Error as error:
        raise SystemExit(str(error)) from None
