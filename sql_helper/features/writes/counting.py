"""Counts the rows that a write touches where its own counts leave some out: CTEs, cascades, triggers, TRUNCATE."""

from collections.abc import Sequence

from sql_helper.catalog.files import filled, sql_file
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.sql import quote
from sql_helper.sql.commands import Truncate
from sql_helper.sql.guard import Verdict
from sql_helper.sql.writes import Write, ledger_refusal


class TableCounters:
    """PostgreSQL's counters for each table, read before and after some statements."""

    def __init__(self) -> None:
        self._is_needed = False
        self._tables: set[int] | None = set()
        """None for all of them, which takes longer the more there are."""

    def queries(self, writes: Sequence[Write], verdict: Verdict) -> list[Query]:
        """One to send both before and after these statements, or none if their own counts are exact.

        Once the counters are needed they stay so, since a deferred trigger fires in a later statement.
        """
        is_ddl = not writes[0].only_changes_rows
        hides_rows = any(write.changes_rows_in_ctes or write.is_opaque for write in writes)
        if hides_rows or verdict.changes_more_rows or (is_ddl and verdict.changes):
            self._is_needed = True
        if is_ddl or verdict.changes_unknown_tables:
            self._tables = None
        elif self._tables is not None:
            self._tables.update(table for relation in verdict.changed_relations for table in relation.tables)
        if not self._is_needed:
            return []
        sql = sql_file(__package__, "counters")
        if self._tables is None:
            return [own(filled(sql, which_tables="oid >= 16384"))]
        return [own(filled(sql, which_tables="oid = ANY ($1)"), self._tables)]


def rows_between(before: Answer, after: Answer) -> int:
    (_, is_counting, _), *tables = after.records
    if not is_counting:
        raise _uncountable("track_counts is off", "Have the database's owner turn track_counts on.")
    earlier = {oid: changed for oid, changed, _ in before.records}
    total = 0
    for oid, changed, is_ledger in tables:
        more = max(0, changed - earlier.get(oid, 0))  # TRUNCATE resets a counter
        if more and is_ledger:
            raise ledger_refusal()
        total += more
    return total


async def rows_to_truncate(session: Session, truncate: Truncate, enough: int) -> int:
    """PostgreSQL does not count what TRUNCATE removes, so it is counted beforehand, up to `enough` in each table."""
    names = [quote.dotted(table.name) for table in truncate.tables]
    only = [quote.dotted(table.name) for table in truncate.tables if table.only]
    queries = []
    for table, is_ledger, hides_rows in await session.fetch(
        own(sql_file(__package__, "truncated"), names, only, truncate.cascade)
    ):
        if is_ledger:
            raise ledger_refusal()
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
