"""Stops a very large write before it runs. Rolled back afterwards, it would have locked its rows and left dead ones."""

import time
from collections.abc import Sequence

from sql_helper.catalog.files import filled, sql_file
from sql_helper.db.pipeline import signed
from sql_helper.db.query import Query, set_up
from sql_helper.db.session import BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT, SAVEPOINT, Session
from sql_helper.errors import Error, SqlState
from sql_helper.sql import quote
from sql_helper.sql.guard import Verdict
from sql_helper.sql.keywords import words
from sql_helper.sql.matching import Matching, matching
from sql_helper.sql.writes import Write

VERY_MANY_ROWS = 10_000
"""A write of fewer is simply run and measured."""

# Counting repeats the write's own search, so a slow count is given up.
_COUNT_SECONDS = 1
_SHORT_TIMEOUT = set_up(f"SET LOCAL statement_timeout = '{_COUNT_SECONDS}s'")
_FINE_TO_RUN_TWICE = words("random clock_timestamp gen_random_uuid uuid_generate_v4 uuidv4 uuidv7")


class Tripwires:
    """Queries that go out ahead of some statements, and fail if one of those has more than `most` rows to change."""

    def __init__(self, writes: Sequence[Write], verdict: Verdict, most: int) -> None:
        self._most = most
        self._waiting: dict[Write, Matching] = {}
        self._sent = 0.0
        if verdict.has_rules:
            return
        not_twice = verdict.volatile_names - _FINE_TO_RUN_TWICE
        for write in writes:
            found = matching(write) if write.only_changes_rows else None
            if found and found.names.isdisjoint(not_twice):
                self._waiting[write] = found

    def queries(self) -> list[Query]:
        """They take no round trip of their own."""
        if not self._waiting:
            return []
        self._sent = time.monotonic()
        test = f"1 / (pg_catalog.count(*) <= {self._most})::int"
        wires = [_over_rows(test, found, self._most) for found in self._waiting.values()]
        return [SAVEPOINT, _SHORT_TIMEOUT, *wires, BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT]

    async def reset(self, session: Session, place: int, error: Error) -> Write | None:
        """After that wire has failed. Gives its statement, or None if it failed for another reason than size."""
        is_too_soon_for_a_timeout = time.monotonic() - self._sent < _COUNT_SECONDS
        if error.sqlstate == SqlState.QUERY_CANCELED and is_too_soon_for_a_timeout:
            raise error
        await session.send(BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT)
        if error.sqlstate == SqlState.DIVISION_BY_ZERO:
            return list(self._waiting)[place]
        self._waiting = {}
        return None

    async def count_first(self, session: Session, enough: int) -> int:
        """The first statement's rows, counted to just past `enough`. Its wire is not sent again."""
        found = self._waiting.pop(next(iter(self._waiting)))
        counting = _over_rows("pg_catalog.count(*)", found, max(enough, self._most))
        [answer] = await session.try_and_undo(counting)
        return 0 if answer.error else int(answer.records[0][0])


def _over_rows(output: str, found: Matching, most: int) -> Query:
    binding = found.binding
    table = quote.literal(quote.for_lookup(found.table) or "")
    is_reliable = filled(sql_file(__package__, "changes_all_it_matches"), table=table)
    rows = f"SELECT FROM ({binding.sql}) AS matching WHERE {is_reliable} LIMIT {most + 1}"
    return Query(signed(f"SELECT {output} FROM ({rows}) AS some_rows"), binding.values, binding.types)
