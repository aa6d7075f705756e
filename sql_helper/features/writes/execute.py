"""execute_write: claims the key, runs the script and records its outcome, all in one transaction."""

import asyncio
import random
import time
from contextlib import suppress

from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState, Unconfirmed
from sql_helper.features.writes import ledger, outside, replies
from sql_helper.features.writes.consent import Consent
from sql_helper.features.writes.memory import Findings, WriteMemory
from sql_helper.features.writes.migrate import READ_ONLY, migrate
from sql_helper.features.writes.outcomes import (
    Attempt,
    Busy,
    Committed,
    Conflict,
    FoundMore,
    LostAtCommit,
    NeedsNoTransaction,
    Replayed,
    StartedOutside,
    WrongLedgerVersion,
)
from sql_helper.features.writes.request import Request, check_request
from sql_helper.features.writes.script import Script
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job, Outcome
from sql_helper.jobs.read import in_thread_if_long
from sql_helper.jobs.schema import with_advice
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Params

_FIND_OUT_SECONDS = 10
_ASK_AGAIN_SECONDS = 0.25
_MOST_RESTARTS = 8
_FIRST_PAUSE_SECONDS = 0.002
_RETRY = "Send the same call again, with the same key: it cannot be applied twice."


async def execute_write(
    call: Call,
    sql: str,
    idempotency_key: str,
    params: Params = (),
    dry_run: bool = False,
    max_affected_rows: int | None = None,
) -> Reply:
    request = await in_thread_if_long(
        sql, lambda: check_request(call, sql, idempotency_key, params, dry_run, max_affected_rows)
    )
    is_long = request.limits.lane is Lane.LONG
    return await call.run(lambda job: _work(job, request), is_long=is_long)


async def _work(job: Job, request: Request) -> Outcome:
    memory = job.database.memory(WriteMemory)
    job.waits_for = "the first call with this key"
    async with memory.turn(request.key):
        findings = memory.take_findings(request.id)
        writer = _Writer(job, request, findings)
        try:
            if request.dry_run:
                return await writer.try_out()
            outcome = await writer.write_once()
        except Unconfirmed:
            memory.keep_findings(request.id, findings)
            raise
    await _erase_old_rows(job)
    if isinstance(outcome, Replayed):
        return await replies.replayed(job, outcome)
    return replies.committed(job, outcome)


class _Writer:
    def __init__(self, job: Job, request: Request, findings: Findings) -> None:
        self._job = job
        self._request = request
        self._findings = findings
        self._consent = Consent(request, findings)
        self._restarts = 0

    async def write_once(self) -> Committed | Replayed:
        """Makes attempts until this call or an earlier one has committed."""
        job, request = self._job, self._request
        has_migrated = False
        while True:
            match await self._attempt():
                case Committed() | Replayed() as outcome:
                    return outcome
                case LostAtCommit() as lost:
                    return await _find_out(job, request, lost)
                case Busy(error):
                    if time.monotonic() - job.started > job.database.settings.long_query_timeout_seconds:
                        raise error
                case FoundMore():
                    await self._before_restart(_keeps_changing())
                case Conflict(error):
                    await self._before_restart(error)
                case WrongLedgerVersion(version):
                    if has_migrated:
                        raise Error(Code.LEDGER_ERROR, "the tables in schema sql_helper have been altered")
                    await _set_up_ledger(job, version)
                    has_migrated = True
                case NeedsNoTransaction(statement):
                    committed = await outside.run(job, request, statement)
                    if committed:
                        return committed
                case StartedOutside():
                    await outside.wait_for_end(job, request)

    async def try_out(self) -> Outcome:
        job, request = self._job, self._request
        while True:
            script = Script(job, request, self._consent, self._findings)
            try:
                async with borrow(job, Purpose.WRITE, request.limits) as session:
                    if await script.run(session):
                        return await replies.tried_out(job, request, script.tally, self._consent)
            except Error as error:
                raise await _explain(job, request, script, error) from None
            await self._before_restart(_keeps_changing())

    async def _attempt(self) -> Attempt:
        """A plain write is three flights: the claim, the statements, and the record with COMMIT."""
        job, request = self._job, self._request
        script = Script(job, request, self._consent, self._findings)
        try:
            async with borrow(job, Purpose.WRITE, request.limits) as session:
                claim = await ledger.claim(session, request.key, request.digest, script.judge.test_of_facts())
                if not isinstance(claim, ledger.Claimed):
                    return claim
                script.judge.take_test_result(claim.other_answers)
                if not await script.run(session):
                    return FoundMore()
                committed = Committed(await script.tally.effects(), script.tally.notices)
                return await _commit(job, session, claim, committed)
        except Error as error:
            if error.sqlstate == SqlState.ACTIVE_SQL_TRANSACTION and request.lone_statement:
                return NeedsNoTransaction(request.lone_statement)
            # What cannot be seen may have done something that a rollback does not undo.
            if error.sqlstate == SqlState.SERIALIZATION_FAILURE and not script.has_run_unseen_code:
                return Conflict(error)
            raise await _explain(job, request, script, error) from None

    async def _before_restart(self, if_too_many: Error) -> None:
        self._job.discard_rows()
        self._restarts += 1
        if self._restarts > _MOST_RESTARTS:
            raise if_too_many
        # At random, so that rivals do not meet again.
        await asyncio.sleep(random.uniform(0, _FIRST_PAUSE_SECONDS * 2**self._restarts))


async def _commit(job: Job, session: Session, claim: ledger.Claimed, committed: Committed) -> Committed | LostAtCommit:
    job.refuse_to_stop()
    try:
        await ledger.commit(session, claim, committed)
    except Error as error:
        if error.code is Code.CONNECTION_FAILED:
            return LostAtCommit(committed, claim.transaction_start)
        job.is_committing = False
        raise
    return committed


def _keeps_changing() -> Error:
    message = "rolled back: it destroys something else each time that it is run, so nobody can be told what"
    return Error(Code.WRITE_NOT_ALLOWED, message, next_step="Write out the statements that it runs.")


async def _find_out(job: Job, request: Request, lost: LostAtCommit) -> Committed | Replayed:
    """Claiming the key again waits for the lost transaction's fate, and then shows it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_FIND_OUT_SECONDS):
            while True:
                match await _claim_if_reachable(job, request):
                    case Replayed() as earlier:
                        return lost.if_committed if earlier.transaction_start == lost.transaction_start else earlier
                    case ledger.Claimed():
                        message = (
                            "the connection was lost at COMMIT, and the ledger shows that the write did not commit"
                        )
                        raise Error(Code.CONNECTION_FAILED, message, next_step=_RETRY)
                await asyncio.sleep(_ASK_AGAIN_SECONDS)
    message = "the connection was lost at COMMIT and the ledger cannot be read, so the outcome is unknown"
    raise Error(Code.OUTCOME_UNKNOWN, message, next_step=f"The same key is safe to retry. {_RETRY}")


async def _claim_if_reachable(job: Job, request: Request) -> object:
    try:
        async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
            return await ledger.claim(session, request.key, request.digest)
    except Error as error:
        if error.code is Code.KEY_CONFLICT:
            raise
        return None


async def _set_up_ledger(job: Job, version: int) -> None:
    async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
        await migrate(session, version)
    if not version:
        job.database.memory(WriteMemory).put_off_expiry()  # a new ledger has nothing old


async def _erase_old_rows(job: Job) -> None:
    memory = job.database.memory(WriteMemory)
    if memory.is_expiry_due:
        memory.put_off_expiry()
        job.refuse_to_stop()
        with suppress(Error):  # the write has committed, and must not read as a failure
            async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
                await ledger.expire(session)


async def _explain(job: Job, request: Request, script: Script, error: Error) -> Error:
    if isinstance(error, Unconfirmed):
        return error
    if error.sqlstate == SqlState.ACTIVE_SQL_TRANSACTION:
        error.next_step = "It cannot be rolled back, so send it alone, without dry_run. Only SETs may come with it."
    elif error.code is Code.NOT_READ_ONLY:
        error.next_step = READ_ONLY
    elif error.code in (Code.CONNECTION_FAILED, Code.TIMEOUT) and script.has_started:
        error.next_step = "Nothing was changed and the key is still free. Send the same call again, or a smaller write."
    if not script.at_fault:
        return error
    if len(request.writes) > 1 and error.position is None:
        error.position = 0  # which shows the statement
    return await with_advice(job, error, script.at_fault.statement)
