"""Counts the rows that a write touches where its own counts leave some out: CTEs, cascades, triggers, TRUNCATE."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.catalog.files import filled, sql_file
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.sql import quote
from sql_helper.sql.commands import Truncate
from sql_helper.sql.guard import Verdict
from sql_helper.sql.refusals import ledger_refusal
from sql_helper.sql.writes import Write


class Table(NamedTuple):
    oid: int
    name: str
    hides_rows: bool
    is_new: bool
    """This transaction made it."""


Counted = Counter[tuple[str, str]]
"""Rows, by the table's name and by what was done to them."""
_WHAT_WAS_DONE = "inserted", "updated", "deleted"


class TableCounters:
    """PostgreSQL's counters for each table, read before and after some statements."""

    def __init__(self) -> None:
        self._is_wanted = False
        self._is_needed = False
        """The statements' own counts are known to leave rows out."""
        self._tables: set[int] | None = set()
        """None for all of them, which takes longer the more there are."""

    def queries(self, writes: Sequence[Write], verdict: Verdict, *, is_wanted: bool) -> list[Query]:
        """One to send both before and after these statements, or none if their own counts are exact.

        Once the counters are wanted they stay so, since a deferred trigger fires in a later statement.
        """
        is_ddl = not writes[0].only_changes_rows
        hides_rows = any(write.changes_rows_in_ctes or write.runs_a_body for write in writes)
        self._is_needed |= hides_rows or verdict.changes_more_rows or (is_ddl and bool(verdict.changes))
        # A function is measured even if it seems to change nothing, so that the limit does not rest on the guard.
        self._is_wanted |= is_wanted or self._is_needed or verdict.runs_users_functions
        if is_ddl or verdict.runs_users_functions:
            self._tables = None
        elif self._tables is not None:
            self._tables.update(table for relation in verdict.changed_relations for table in relation.tables)
        if not self._is_wanted:
            return []
        sql = sql_file(__package__, "counters")
        if self._tables is None:
            return [own(filled(sql, which_tables="oid >= 16384"))]
        return [own(filled(sql, which_tables="oid = ANY ($1)"), self._tables)]

    def rows_between(self, before: Answer, after: Answer) -> Counted:
        heading, *tables = after.records
        if self._is_needed and not heading["is_counting"]:
            raise _uncountable("track_counts is off", "Have the database's owner turn track_counts on.")
        earlier = {table["oid"]: table for table in before.records}
        rows = Counted()
        for table in tables:
            for done in _WHAT_WAS_DONE:
                more = table[done] - (earlier[table["oid"]][done] if table["oid"] in earlier else 0)
                if more > 0 and table["is_ledger"]:
                    raise ledger_refusal()
                if more > 0:  # TRUNCATE resets a counter
                    rows[table["name"], done] += more
        return rows


async def tables_to_truncate(session: Session, truncate: Truncate) -> list[Table]:
    names = [quote.for_lookup(table.name) for table in truncate.tables]
    only = [quote.for_lookup(table.name) for table in truncate.tables if table.only]
    return await tables_named(session, names, only, cascade=truncate.cascade)


async def tables_named(
    session: Session, names: Sequence[str | None], only: Sequence[str | None], *, cascade: bool
) -> list[Table]:
    """Those with rows of their own that TRUNCATE would empty."""
    tables = []
    sql = filled(sql_file(__package__, "truncated"), is_new=sql_file(__package__, "is_new"))
    for *facts, is_ledger in await session.fetch(own(sql, names, only, cascade)):
        if is_ledger:
            raise ledger_refusal()
        tables.append(Table(*facts))
    return tables


async def rows_in(session: Session, tables: Sequence[Table], enough: int) -> int:
    """PostgreSQL does not count what TRUNCATE removes, so it is counted beforehand, up to `enough` in each table."""
    queries = []
    for _, table, hides_rows, _ in tables:
        if hides_rows:
            raise _uncountable(f"row security may hide rows of {table} that TRUNCATE would remove", "Use DELETE.")
        # The lock that TRUNCATE is about to take, so that no row arrives between the count and the truncation.
        queries.append(Query(f"LOCK ONLY {table}"))
        queries.append(Query(f"SELECT pg_catalog.count(*) FROM (SELECT FROM ONLY {table} LIMIT {enough}) some_rows"))
    answers = await session.send(*queries)
    return sum(rows for answer in answers for (rows,) in answer.records)


def _uncountable(reason: str, next_step: str) -> Error:
    message = f"the rows cannot be counted, so the limit cannot be kept: {reason}"
    return Error(Code.TOO_MANY_ROWS, message, next_step=next_step)
