"""execute_write: picks the way in which a write runs, and says what came of it."""

from contextlib import closing, suppress

from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.errors import Error
from sql_helper.features.writes import ledger, replies
from sql_helper.features.writes.batches.run import Batches
from sql_helper.features.writes.memory import Findings, WriteMemory
from sql_helper.features.writes.outcomes import Committed, Replayed
from sql_helper.features.writes.request import Request, check_request
from sql_helper.features.writes.undo import offer
from sql_helper.features.writes.writer import Writer
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job, Outcome
from sql_helper.jobs.read import in_thread_if_long
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Params


async def execute_write(
    call: Call,
    sql: str,
    idempotency_key: str,
    params: Params = (),
    dry_run: bool = False,
    max_affected_rows: int | None = None,
    batch_rows: int | None = None,
) -> Reply:
    request = await in_thread_if_long(
        sql, lambda: check_request(call, sql, idempotency_key, params, dry_run, max_affected_rows, batch_rows)
    )
    is_long = request.limits.lane is Lane.LONG
    return await call.run(lambda job: _work(job, request), is_long=is_long)


async def _work(job: Job, request: Request) -> Outcome:
    job.waits_for = "the first call with this key"
    async with job.database.memory(WriteMemory).turn(request.key, request.id) as findings:
        if request.dry_run:
            return await _try_out(job, request, findings)
        outcome = await _write(job, request, findings)
    await _erase_old_rows(job)
    about_undo = offer.status(request)
    if isinstance(outcome, Replayed):
        return await replies.replayed(job, outcome, about_undo)
    return replies.committed(job, outcome, about_undo)


async def _try_out(job: Job, request: Request, findings: Findings) -> Outcome:
    if request.batch_rows:
        return await Batches(job, request).try_out()
    with closing(Writer(job, request, findings)) as writer:
        return await writer.try_out()


async def _write(job: Job, request: Request, findings: Findings) -> Committed | Replayed:
    if request.batch_rows:
        outcome = await Batches(job, request).write_once()
        offer.decline(request, "it was made in batches")
        return outcome
    with closing(Writer(job, request, findings)) as writer:
        outcome = await writer.write_once()
        if isinstance(outcome, Committed):
            await offer.make(request, writer.script)
        return outcome


async def _erase_old_rows(job: Job) -> None:
    memory = job.database.memory(WriteMemory)
    if memory.is_expiry_due:
        memory.put_off_expiry()
        job.refuse_to_stop()
        with suppress(Error):  # the write has committed, and must not read as a failure
            async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
                await ledger.expire(session)
