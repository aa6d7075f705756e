"""Finds tables that a script would leave open to everyone, with no row security."""

from collections.abc import Iterable, Iterator

from sql_helper.features.review.migration.effects import Effects
from sql_helper.results.findings import Finding, Severity


def exposed(script: Iterable[Effects]) -> Iterator[Finding]:
    opened = [table for effects in script for table in effects.opened]
    for table in dict.fromkeys(opened):
        if table.kind != "table" or table.is_dropped or table.has_row_security or not table.open_to:
            continue
        name, roles = table.sql_name, sorted(table.open_to)
        yield Finding(
            Severity.WARNING,
            f"{table} would be open to {' and '.join(roles)} with no row security",
            "Anyone who can connect, or call an API in front of the database, could use every row.",
            f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY; -- afterwards; or: REVOKE ALL ON {name} FROM {', '.join(roles)};",
        )
