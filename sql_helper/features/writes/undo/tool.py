"""undo_write: an ordinary write, whose statements are made from a record and whose result is proved before COMMIT."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from sql_helper.db.profile import Purpose
from sql_helper.errors import Code, Error, SqlState
from sql_helper.features.writes import ledger, replies
from sql_helper.features.writes.memory import Findings, WriteMemory
from sql_helper.features.writes.outcomes import Committed, Replayed
from sql_helper.features.writes.request import Origin, Request, checked_key
from sql_helper.features.writes.target import Targets
from sql_helper.features.writes.undo import proof
from sql_helper.features.writes.undo.reversal import Reversal, Step, row_by_row
from sql_helper.features.writes.undo.store import NotUndoable, Owner, Undoable, UndoStore
from sql_helper.features.writes.writer import Writer
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job, Outcome
from sql_helper.results.reply import Reply
from sql_helper.sql.writes import parse_writes

_MOST_SINGLE_ROWS = 1000
"""Each takes a statement of its own."""
# The rows or the table are no longer as they were, or the role's rights are not.
_SIGNS_OF_A_CHANGE = (
    Code.CONSTRAINT_VIOLATION,
    Code.INVALID_VALUE,
    Code.PERMISSION_DENIED,
    Code.SQL_ERROR,
    Code.SYNTAX_ERROR,
    Code.UNKNOWN_COLUMN,
    Code.UNKNOWN_FUNCTION,
    Code.UNKNOWN_OBJECT,
    Code.UNKNOWN_SCHEMA,
    Code.UNKNOWN_TABLE,
)


async def undo_write(call: Call, idempotency_key: str) -> Reply:
    key = checked_key(call, idempotency_key)
    return await call.run(lambda job: _work(job, call, key))


async def _work(job: Job, call: Call, key: str) -> Outcome:
    store, owner = job.database.memory(UndoStore), Owner(call.person, key)
    job.waits_for = "the first call with this key"
    async with job.database.memory(WriteMemory).turn(key, ledger.undo_key(key)) as findings:
        kept = store.find(owner)
        if not isinstance(kept, Undoable):
            return await replies.replayed(job, await _earlier_undo(job, key, kept))
        outcome = await _Undo(job, call, key, kept, findings).run()
        store.forget(owner)
    if isinstance(outcome, Replayed):
        return await replies.replayed(job, outcome)
    return replies.committed(job, outcome, ["the write is undone"])


@dataclass(frozen=True)
class _Undo:
    job: Job
    call: Call
    key: str
    kept: Undoable
    findings: Findings

    async def run(self) -> Committed | Replayed:
        try:
            return await self._in_an_order_that_works(await _steps(self.kept))
        except Error as error:
            if error.code not in _SIGNS_OF_A_CHANGE:
                raise
            why = f"PostgreSQL does not let the rows be put back: {error.message}"
            raise proof.refused(why, error.detail) from None

    async def _in_an_order_that_works(self, steps: Sequence[Step]) -> Committed | Replayed:
        """Values that moved along a unique index, as by `position = position - 1`, can only go back last first."""
        try:
            return await self._write(steps)
        except Error as error:
            single_rows = row_by_row(steps)
            can_be_split = len(steps) < len(single_rows) <= _MOST_SINGLE_ROWS
            if error.sqlstate != SqlState.UNIQUE_VIOLATION or not can_be_split:
                raise
        self.job.discard_rows()
        return await self._write(single_rows)

    async def _write(self, steps: Sequence[Step]) -> Committed | Replayed:
        request = await asyncio.to_thread(self._request, steps)
        await self._check_tables(request, steps)
        with closing(Writer(self.job, request, self.findings, partial(proof.prove, steps))) as writer:
            try:
                return await writer.write_once()
            except Error as error:
                if error.code is Code.TOO_MANY_ROWS:
                    raise proof.touches_other_rows(writer.script) from None
                raise

    def _request(self, steps: Sequence[Step]) -> Request:
        reversal = Reversal(steps)
        return Request(
            self.call,
            ledger.undo_key(self.key),
            self.kept.sql,
            self.kept.params,
            ledger.UNDO_DIGEST,
            parse_writes(reversal.sql, reversal.params, self.call.database.settings.writes),
            limit=reversal.rows,
            is_limit_given=True,
            dry_run=False,
            origin=Origin.UNDO,
        )

    async def _check_tables(self, request: Request, steps: Sequence[Step]) -> None:
        """Before any old row is sent. An altered table would fail to parse it, with an error that quotes it whole."""
        targets = Targets(request.writes)
        async with borrow(self.job, Purpose.WRITE, request.limits) as session:
            await targets.look_up(session)
        proof.check_tables(steps, targets)


async def _steps(kept: Undoable) -> list[Step]:
    steps = []
    for statement in kept.record.statements:
        changes = [change for change in await kept.record.changes(statement) if change.old != change.new]
        if changes:
            steps.append(Step(statement, changes))
    return steps


async def _earlier_undo(job: Job, key: str, kept: NotUndoable | None) -> Replayed:
    """Raises unless the write has been undone already."""
    if kept:
        raise proof.refused(f"this write cannot be undone: {kept.why}")
    async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
        claim = await ledger.claim(session, ledger.undo_key(key), ledger.UNDO_DIGEST)
    if isinstance(claim, Replayed):
        return claim
    raise proof.refused(
        "no old values are kept for this key",
        "They are kept for a committed write that changed rows, by the server process that made it, "
        "for an hour or until newer ones need their room.",
    )
