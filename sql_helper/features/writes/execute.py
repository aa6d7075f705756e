"""execute_write: claims the key, runs the script and records its outcome, all in one transaction."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from sql_helper.db.profile import Purpose
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState, Unconfirmed
from sql_helper.features.writes import consent, ledger, outside, replies
from sql_helper.features.writes.memory import WriteMemory
from sql_helper.features.writes.migrate import READ_ONLY, migrate
from sql_helper.features.writes.outcomes import (
    Attempt,
    Busy,
    Committed,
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
    work = _dry_run if dry_run else _write
    return await call.run(lambda job: work(job, request))


async def _write(job: Job, request: Request) -> Outcome:
    job.waits_for = "the first call with this key"
    async with job.database.memory(WriteMemory).turn(request.key):
        outcome = await _write_once(job, request)
    await _erase_old_rows(job)
    if isinstance(outcome, Replayed):
        return await replies.replayed(job, outcome)
    return replies.committed(job, outcome)


async def _write_once(job: Job, request: Request) -> Committed | Replayed:
    """Makes attempts until this call or an earlier one has committed."""
    has_migrated = False
    while True:
        match await _attempt(job, request):
            case Committed() | Replayed() as outcome:
                return outcome
            case LostAtCommit() as lost:
                return await _find_out(job, request, lost)
            case Busy(timeout):
                if time.monotonic() - job.started > job.database.settings.long_query_timeout_seconds:
                    raise timeout
            case WrongLedgerVersion(version):
                if has_migrated:
                    raise Error(Code.LEDGER_ERROR, "the tables in schema sql_helper have been altered")
                await _set_up_ledger(job, version)
                has_migrated = True
            case NeedsNoTransaction():
                committed = await outside.run(job, request)
                if committed:
                    return committed
            case StartedOutside():
                await outside.wait_for_end(job, request)


async def _attempt(job: Job, request: Request) -> Attempt:
    """A plain write is three flights: the claim, the statements, and the record with COMMIT."""
    script = Script(job, request)
    try:
        async with borrow(job, Purpose.WRITE, job.database.limits()) as session:
            claim = await ledger.claim(session, request.key, request.digest, along_with=script.test_of_facts())
            if not isinstance(claim, ledger.Claimed):
                return claim
            script.take_test_result(claim.other_answers)
            await _run_with_consent(job, session, request, script)
            committed = Committed(await script.tally.effects(), script.tally.notices)
            job.refuse_to_stop()
            return await _commit(session, request, committed, claim)
    except Error as error:
        is_alone = len(request.writes) == 1 and not request.writes[0].is_opaque
        if error.sqlstate == SqlState.ACTIVE_SQL_TRANSACTION and is_alone:
            return NeedsNoTransaction()
        raise await _explain(job, request, script, error) from None


async def _dry_run(job: Job, request: Request) -> Outcome:
    script = Script(job, request)
    try:
        async with borrow(job, Purpose.WRITE, job.database.limits()) as session:
            await _run_with_consent(job, session, request, script)
            effects = await script.tally.effects()
    except Error as error:
        raise await _explain(job, request, script, error) from None
    touched = script.tally.touched
    lines = [f"dry run, rolled back: {effects.counts}"]
    lacks_a_limit = not request.is_limit_given and any(write.takes_every_row for write in request.writes)
    if touched > request.limit or lacks_a_limit:
        lines.append(f"to commit it, {request.how_to_allow(touched)}")
    if consent.question_for(replace(request, dry_run=False), touched):
        lines.append("committing it needs the person's approval, through a host that can ask")
    return replies.with_rows(job, lines, effects, script.tally.notices)


async def _run_with_consent(job: Job, session: Session, request: Request, script: Script) -> None:
    """Raises the question for a person, if there is one. It is asked once the transaction has ended."""
    memory = job.database.memory(WriteMemory)
    question = consent.question_for(request, memory.rows_found(request.id))
    if question:
        await script.check_start(session)  # a person is not troubled with a write that fails at once
        raise question
    await script.run(session)
    question = consent.question_for(request, script.tally.touched)
    if question:
        memory.note_large(request.id, script.tally.touched)
        raise question


async def _commit(
    session: Session, request: Request, committed: Committed, claim: ledger.Claimed
) -> Committed | LostAtCommit:
    try:
        await ledger.commit(session, request.key, committed)
    except Error as error:
        if error.code is Code.CONNECTION_FAILED:
            return LostAtCommit(committed, claim.transaction_start)
        raise
    return committed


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
        async with borrow(job, Purpose.WRITE, job.database.limits()) as session:
            return await ledger.claim(session, request.key, request.digest)
    except Error as error:
        if error.code is Code.KEY_CONFLICT:
            raise
        return None


async def _set_up_ledger(job: Job, version: int) -> None:
    async with borrow(job, Purpose.WRITE, job.database.limits()) as session:
        await migrate(session, version)
    if not version:
        job.database.memory(WriteMemory).put_off_expiry()  # a new ledger has nothing old


async def _erase_old_rows(job: Job) -> None:
    memory = job.database.memory(WriteMemory)
    if memory.is_expiry_due:
        memory.put_off_expiry()
        job.refuse_to_stop()
        with suppress(Error):  # the write has committed, and must not read as a failure
            async with borrow(job, Purpose.WRITE, job.database.limits()) as session:
                await ledger.expire(session)


async def _explain(job: Job, request: Request, script: Script, error: Error) -> Error:
    if isinstance(error, Unconfirmed):
        return error
    if error.sqlstate == SqlState.ACTIVE_SQL_TRANSACTION:
        error.next_step = "It cannot be rolled back, so send it alone, without dry_run."
    elif error.code is Code.NOT_READ_ONLY:
        error.next_step = READ_ONLY
    elif error.code in (Code.CONNECTION_FAILED, Code.TIMEOUT) and script.has_started:
        error.next_step = "Nothing was changed and the key is still free. Send the same call again, or a smaller write."
    if not script.at_fault:
        return error
    if len(request.writes) > 1 and error.position is None:
        error.position = 0  # which shows the statement
    return await with_advice(job, error, script.at_fault.statement)
