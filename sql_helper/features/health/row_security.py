"""Views that undo a table's row security."""

from sql_helper.db.records import Record
from sql_helper.features.health.probe import Probe, Results
from sql_helper.features.health.wording import grouped, name
from sql_helper.results.findings import Severity
from sql_helper.text.wording import count, first_few, one_line


async def bypassing_views(probe: Probe) -> Results:
    def line(row: Record) -> str:
        return one_line(f"{name(row)} shows {row['secured']} to {first_few(row['readers'])}", 400)

    def fix(row: Record) -> str:
        if row["can_invoke"]:
            return f"ALTER VIEW {row['cause']} SET (security_invoker = true); -- its readers then need SELECT on its tables"
        return f"REVOKE SELECT ON {name(row)} FROM {', '.join(row['readers'])};"

    rows = await probe.rows("bypassing_views")
    if rows:
        views = count(len({name(row) for row in rows}), "view")
        title = f"{views} read with the owner's rights, showing other roles the rows that row security hides"
        yield grouped(Severity.WARNING, title, rows, line, fix)
