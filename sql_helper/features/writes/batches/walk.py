"""Goes through a table in the order of its primary key: where each batch ends, and the statement that it runs."""

from sql_helper.db.pipeline import signed
from sql_helper.db.query import Answer, Query, raise_first_error
from sql_helper.db.session import Session
from sql_helper.features.writes.batches.progress import Key, Progress
from sql_helper.features.writes.changes.search import search
from sql_helper.features.writes.target import KeyColumn, Target
from sql_helper.sql import matching, quote, ranges
from sql_helper.sql.clauses import Clauses
from sql_helper.sql.guard import Verdict
from sql_helper.sql.statement import Params

KEY_HAS_MOVED = "sql-helper found that a row has left its batch"
"""This reaches PostgreSQL's log, inside an error about a boolean."""
# So many keys take a fraction of a second to pass over, which keeps a transaction short.
_LONGEST_STRIDE = 200_000
_STRIDE_GROWTH = 4


class Walk:
    def __init__(self, clauses: Clauses, target: Target, batch_rows: int, verdict: Verdict) -> None:
        self._clauses = clauses
        self._target = target
        self._batch_rows = batch_rows
        self._stride = batch_rows
        """How many keys a batch may span. It grows where few rows match, so that batches are not nearly empty."""
        self._can_search = matching.can_be_repeated(clauses, verdict.volatile_names)
        has_generated_key = any(part.column.is_generated for part in target.key)
        self._may_move_keys = clauses.verb == "update" and (verdict.runs_users_functions or has_generated_key)
        self._key = target.key_of(clauses.alias)
        self._every_key = f"SELECT {self._key} FROM {clauses.text(clauses.target)}"

    async def last_key(self, session: Session) -> Key:
        backwards = ", ".join(f"{part.column.of(self._clauses.alias)} DESC" for part in self._target.key)
        return _key_in(await search(session, self._as_texts(f"{self._every_key} ORDER BY {backwards} LIMIT 1"), ()))

    async def count(self, session: Session) -> int | None:
        """Of the rows that match. None if only running the statement would tell."""
        if not self._can_search:
            return None
        sql = matching.each_matching_row(self._clauses, "pg_catalog.count(*)")
        answer = await search(session, sql, self._clauses.statement.params)
        raise_first_error([answer])
        return int(answer.records[0][0])

    def end_of_stride(self, progress: Progress) -> Query:
        """For an earlier flight to carry. Its answer goes to `end_of_batch`."""
        condition, params = self._between(progress.done_to, progress.last_key)
        binding = matching.bound(self._nth_key(f"{self._every_key} WHERE {condition}", self._stride), params)
        return Query(signed(binding.sql), binding.values, binding.types)

    async def end_of_batch(self, session: Session, progress: Progress, end_of_stride: Answer) -> Key:
        end = _key_in(end_of_stride) or progress.last_key
        if self._stride == self._batch_rows:
            return end
        condition, params = self._between(progress.done_to, end)
        matches = matching.each_matching_row(self._clauses, self._key, condition)
        last_match = _key_in(await search(session, self._nth_key(matches, self._batch_rows), params))
        if last_match:
            self._stride = max(self._batch_rows, self._stride // 2)
        return last_match or end

    def note(self, rows_changed: int) -> None:
        if self._can_search and rows_changed * 2 < self._batch_rows:
            self._stride = max(self._batch_rows, min(self._stride * _STRIDE_GROWTH, _LONGEST_STRIDE))

    def statement(self, after: Key, end: Key) -> tuple[str, Params]:
        condition, params = self._between(after, end)
        sql = ranges.confined(self._clauses, condition)
        # With no end the table is empty, and the planner itself would try the cast.
        if self._may_move_keys and end:
            # Casting the message fails, and so rolls the batch back.
            sql += f" RETURNING (CASE WHEN {condition} THEN 'true' ELSE '{KEY_HAS_MOVED}' END)::pg_catalog.bool"
        return sql, params

    def _between(self, after: Key, end: Key) -> tuple[str, Params]:
        """The condition, and the statement's own values followed by those that the condition uses."""
        params = list(self._clauses.statement.params)
        if not end:
            return "false", params

        def compare(parts: slice, operator: str, key: Key) -> str:
            columns, values = [], []
            for part, value in zip(self._target.key[parts], key[parts], strict=True):
                params.append(value)
                columns.append(part.column.of(self._clauses.alias))
                values.append(f"${len(params)}::{part.column.type}")
            return f"({', '.join(columns)}) {operator} ({', '.join(values)})"

        # An index scan stops at a bound on its first column only, unless that column is fixed.
        fixed = _shared_parts(after[:-1], end[:-1])
        conditions = [compare(slice(fixed), "=", end)] if fixed else []
        if after:
            conditions.append(compare(slice(fixed, None), ">", after))
        conditions.append(compare(slice(fixed, None), "<=", end))
        return " AND ".join(conditions), params

    def _nth_key(self, keys: str, number: int) -> str:
        return self._as_texts(f"{keys} ORDER BY {self._key} OFFSET {number - 1} LIMIT 1")

    def _as_texts(self, one_key: str) -> str:
        return f"SELECT ARRAY[{', '.join(map(_as_text, self._target.key))}] FROM ({one_key}) AS found"


def _key_in(answer: Answer) -> Key:
    raise_first_error([answer])
    key: Key = answer.records[0][0] if answer.records else []
    return key


def _shared_parts(first: Key, second: Key) -> int:
    shared = 0
    while shared < len(first) and first[shared] == second[shared]:
        shared += 1
    return shared


def _as_text(part: KeyColumn) -> str:
    column = f"found.{quote.identifier(part.column.name)}"
    if part.column.is_a_time:
        # JSON has a time in ISO form, which no DateStyle can make ambiguous.
        return f"pg_catalog.to_json({column}) #>> '{{}}'"
    return f"pg_catalog.concat({column})"
