"""Stops a very large write before it runs. Rolled back afterwards, it would have locked its rows and left dead ones."""

import time
from collections.abc import Sequence

from sql_helper.db.pipeline import SIGNATURE
from sql_helper.db.query import Mark, Query, set_up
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
# Under such a policy a query may see rows that the write cannot change.
_NO_POLICY_OF_ITS_OWN = """NOT EXISTS (
  SELECT FROM pg_catalog.pg_policy
  WHERE polrelid = pg_catalog.to_regclass({}) AND polcmd <> '*' AND pg_catalog.row_security_active(polrelid)
)"""


class Tripwires:
    """Queries that go out ahead of some statements, and fail if one of those has more than `most` rows to change."""

    def __init__(self, writes: Sequence[Write], verdict: Verdict, most: int) -> None:
        self._most = most
        self._waiting: list[Matching] = []
        self._sent = 0.0
        if any(relation.has_rules for relation in verdict.changed_relations):
            return
        not_twice = verdict.volatile_names - _FINE_TO_RUN_TWICE
        for write in writes:
            if write.only_changes_rows:
                self._waiting += [found for found in matching(write.statement) if found.names.isdisjoint(not_twice)]

    def queries(self) -> list[Query]:
        """They take no round trip of their own."""
        if not self._waiting:
            return []
        self._sent = time.monotonic()
        test = f"1 / (pg_catalog.count(*) <= {self._most})::int"
        wires = [_over_rows(test, found, self._most) for found in self._waiting]
        return [SAVEPOINT, _SHORT_TIMEOUT, *wires, BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT]

    async def count_after(self, session: Session, place: int, error: Error, enough: int) -> int:
        """For the wire that failed: its rows, counted to just past `enough`. 0 if it failed for another reason."""
        is_too_soon_for_a_timeout = time.monotonic() - self._sent < _COUNT_SECONDS
        if error.sqlstate == SqlState.QUERY_CANCELED and is_too_soon_for_a_timeout:
            raise error
        if error.sqlstate != SqlState.DIVISION_BY_ZERO:
            self._waiting = []
            await session.send(BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT)
            return 0
        counting = _over_rows("pg_catalog.count(*)", self._waiting[place], max(enough, self._most))
        del self._waiting[: place + 1]
        [answer] = await session.try_send(BACK_TO_SAVEPOINT, counting, Mark.SYNC, BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT)
        return 0 if answer.error else int(answer.records[0][0])


def _over_rows(output: str, found: Matching, most: int) -> Query:
    binding = found.binding
    is_reliable = _NO_POLICY_OF_ITS_OWN.format(quote.literal(quote.for_lookup(found.table) or ""))
    rows = f"SELECT FROM ({binding.sql}) AS matching WHERE {is_reliable} LIMIT {most + 1}"
    return Query(f"SELECT {output} FROM ({rows}) AS some_rows{SIGNATURE}", binding.values, binding.types)
