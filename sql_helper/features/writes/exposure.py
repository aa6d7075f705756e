"""Finds the tables that a write has opened to everyone, by listing the open ones before and after it."""

from sql_helper.catalog.files import sql_file
from sql_helper.db.query import Answer, Query, own
from sql_helper.sql import quote
from sql_helper.text.wording import first_few, one_line


def open_tables(*, with_columns: bool) -> Query:
    """Rights on columns take far longer to look for, and only a GRANT gives them."""
    return own(sql_file(__package__, "open_tables"), with_columns)


def warning(before: Answer, after: Answer) -> str | None:
    had = {(oid, role, right) for oid, _, _, role, right in before.records}
    opened = [
        (quote.qualified(schema, name), role)
        for oid, schema, name, role, right in after.records
        if (oid, role, right) not in had
    ]
    if not opened:
        return None
    tables = list(dict.fromkeys(name for name, _ in opened))
    roles = " and ".join(sorted({role for _, role in opened}))
    fix = f"ALTER TABLE {tables[0] if len(tables) == 1 else '…'} ENABLE ROW LEVEL SECURITY"
    verb = "is" if len(tables) == 1 else "are"
    return one_line(
        f"warning: {first_few(tables)} {verb} open to {roles} with no row security, so anyone who can connect, or call "
        f"an API in front of the database, can use every row. Revoke that, or {fix}",
        1000,
    )
