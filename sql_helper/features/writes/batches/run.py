"""Runs the batches. Each is a transaction of three flights: the claim and its range, the statement, and its progress."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState, Unconfirmed
from sql_helper.features.writes import ledger, previews, replies
from sql_helper.features.writes.batches import progress
from sql_helper.features.writes.batches.batch import Batch
from sql_helper.features.writes.batches.plan import Plan, Planner
from sql_helper.features.writes.batches.progress import Progress
from sql_helper.features.writes.migrate import BATCHES_VERSION, FIRST_VERSION
from sql_helper.features.writes.outcomes import (
    Busy,
    Claimed,
    Committed,
    Conflict,
    Effects,
    Replayed,
    Unfinished,
    WrongLedgerVersion,
)
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.writer import LedgerSetUp, Restarts, explain, raise_if_waited_too_long
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job, Outcome
from sql_helper.results.notices import Notices
from sql_helper.results.reply import Reply
from sql_helper.text.wording import count

_WORTH_ANOTHER_TRY = SqlState.SERIALIZATION_FAILURE, SqlState.DEADLOCK_DETECTED
_CARRY_ON = "The same call, with the same key, carries on from there, and changes no row twice."


@dataclass(frozen=True)
class _Advanced:
    """The plan was made, or a batch was committed, here or by another process."""


@dataclass(frozen=True)
class _OutOfStep:
    """The ledger does not have the progress that was expected, so the plan must be made again."""


_Attempt = Committed | Replayed | Busy | Conflict | WrongLedgerVersion | _Advanced | _OutOfStep


class Batches:
    def __init__(self, job: Job, request: Request) -> None:
        self._job = job
        self._request = request
        self._planner = Planner(job, request)
        self._plan: Plan | None = None
        self._latest: Batch | None = None
        self._notices = Notices()

    async def write_once(self) -> Committed | Replayed:
        try:
            return await self._until_finished()
        except asyncio.CancelledError:
            if not self._done:
                raise
            raise Error(Code.CANCELLED, f"stopped between batches, with {self._done} committed. {_CARRY_ON}") from None
        except Error as error:
            raise await self._explain(error) from None

    async def try_out(self) -> Outcome:
        """Only the first batch is run."""
        job, request, planner = self._job, self._request, self._planner
        try:
            async with borrow(job, Purpose.WRITE, job.database.limits(Lane.LONG)) as session:
                plan = await planner.plan(session, None)
                preview = await previews.of_first_statement(session, request, planner.whole)
                [end_of_stride] = await session.send(plan.walk.end_of_stride(plan.progress))
                tally = (await self._run_batch(session, plan, end_of_stride, [])).script.tally
        except Error as error:
            raise await self._explain(error) from None
        expected = plan.progress.expected_rows
        lines = [
            f"dry run, rolled back: {plan.verb} {tally.reported} in the first batch",
            *replies.by_table(job, tally),
        ]
        if expected is None:
            lines.append("not checked: how many rows match in all, as its search calls a volatile function")
        else:
            lines.append(f"{count(expected, 'row matches', 'rows match')} in all")
        lines += replies.about_committing(request, expected or 0, planner.consent)
        return Reply([*lines, *replies.fitted(job, preview)])

    @property
    def _done(self) -> Progress | None:
        return self._plan.progress if self._plan and self._plan.progress.batches else None

    async def _until_finished(self) -> Committed | Replayed:
        job = self._job
        creation, upgrade = LedgerSetUp(job, FIRST_VERSION), LedgerSetUp(job, BATCHES_VERSION)
        restarts = Restarts()
        while True:
            match await (self._next_batch(self._plan) if self._plan else self._make_plan()):
                case Committed() | Replayed() as outcome:
                    return outcome
                case _Advanced():
                    job.done = str(self._done) if self._done else None
                    restarts = Restarts()
                case Busy(error):
                    raise_if_waited_too_long(job, error)
                case Conflict(error):
                    await restarts.pause(error)
                case _OutOfStep():
                    self._plan = None
                    await restarts.pause(_progress_is_gone())
                case WrongLedgerVersion(version):
                    # A call that is refused or declined must not upgrade the ledger.
                    await (upgrade if self._plan else creation).run(version)

    async def _make_plan(self) -> _Attempt:
        job, request = self._job, self._request
        saved = None
        async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
            claim = await ledger.claim(session, request.key, request.digest)
            if isinstance(claim, Unfinished):
                saved = progress.read(*await session.send(progress.lock(request.key)))
                if not saved:
                    return _OutOfStep()
            elif not isinstance(claim, Claimed):
                return claim
        # Counting the rows may take as long as a long query.
        async with borrow(job, Purpose.WRITE, job.database.limits(Lane.LONG)) as session:
            self._plan = await self._planner.plan(session, saved)
        return _Advanced()

    async def _next_batch(self, plan: Plan) -> _Attempt:
        job = self._job
        try:
            async with borrow(job, Purpose.WRITE, job.database.limits()) as session:
                attempt = await self._claim_and_run(session, plan)
        except Error as error:
            # After a lost connection, the next claim shows whether the batch committed.
            may_pass = error.sqlstate in _WORTH_ANOTHER_TRY or error.code is Code.CONNECTION_FAILED
            if not may_pass or (self._latest and self._latest.script.has_run_unseen_code):
                raise
            attempt = Conflict(error)
        if not isinstance(attempt, Committed):
            job.allow_stop()
        return attempt

    async def _claim_and_run(self, session: Session, plan: Plan) -> _Attempt:
        request, known = self._request, plan.progress
        tests = self._latest.script.opening_queries(session) if self._latest else []
        opening = progress.lock(request.key), plan.walk.end_of_stride(known), *tests
        claim = await ledger.claim(session, request.key, request.digest, opening, version=BATCHES_VERSION)
        if isinstance(claim, Unfinished):
            claim = claim.claim
            saved = progress.read(claim.other_answers[0])
            if not saved or saved.as_of != known.as_of:
                return _OutOfStep()
            if saved.batches != known.batches:
                plan.progress = saved._replace(agreed_rows=known.agreed_rows)
                return _Advanced()
        elif not isinstance(claim, Claimed):
            return claim
        elif known.batches:
            raise _progress_is_gone()
        _, end_of_stride, *test_results = claim.other_answers
        return await self._commit(
            session, plan, claim, await self._run_batch(session, plan, end_of_stride, test_results)
        )

    async def _run_batch(
        self, session: Session, plan: Plan, end_of_stride: Answer, test_results: Sequence[Answer]
    ) -> Batch:
        end = await plan.walk.end_of_batch(session, plan.progress, end_of_stride)
        self._latest = Batch(self._job, self._request, plan, end)
        await self._latest.run(session, test_results)
        return self._latest

    async def _commit(self, session: Session, plan: Plan, claim: Claimed, batch: Batch) -> Committed | _Advanced:
        key, reached = self._request.key, batch.progress()
        notices = self._notices + batch.script.tally.notices
        self._job.refuse_to_stop()
        if reached.done_to == reached.last_key:
            committed = Committed(Effects(_counts(plan.verb, reached)), notices)
            await ledger.commit(session, claim, committed, [progress.erase(key)])
            return committed
        await session.commit(progress.save(key, reached))
        plan.progress, self._notices = reached, notices
        return _Advanced()

    async def _explain(self, error: Error) -> Error:
        if isinstance(error, Unconfirmed):
            return error
        script = self._latest.script if self._latest else self._planner.whole
        error = await explain(self._job, self._request, script, error)
        if self._done:
            error.message = f"stopped with {self._done} committed, at this: {error.message}"
            advice = error.next_step if error.code in (Code.TOO_MANY_ROWS, Code.INTERRUPTED) else None
            error.next_step = advice or f"Remove the cause. {_CARRY_ON} Other SQL must skip the rows that are done."
        return error


def _counts(verb: str, final: Progress) -> str:
    lines = [f"{verb} {final.own_rows}", f"in {count(final.batches, 'batch', 'batches')}"]
    if final.all_rows != final.own_rows:
        lines.append(f"{final.all_rows} rows changed in all, with those of cascades, triggers and functions")
    return "\n".join(lines)


def _progress_is_gone() -> Error:
    return Error(
        Code.INTERRUPTED,
        "this key has begun its batches, but their progress has been removed from the ledger",
        next_step="This key will not carry on. See which rows are done, and send SQL that skips them under a new key.",
    )
