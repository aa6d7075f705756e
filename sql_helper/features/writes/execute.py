"""execute_write: claims the key, runs the script and records its outcome, all in one transaction."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from sql_helper.errors import Code, Error, Unconfirmed, shorten
from sql_helper.features.writes import ledger, outside
from sql_helper.features.writes.migrate import READ_ONLY, migrate
from sql_helper.features.writes.request import USUAL_ROWS, Request, check
from sql_helper.features.writes.script import RETURNED_ROWS, Script
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job, Outcome
from sql_helper.jobs.schema import with_fix
from sql_helper.jobs.transaction import transaction
from sql_helper.jobs.vet import analysed, guarded
from sql_helper.results.page import Extent
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Params

_FIND_OUT_SECONDS = 10
_EXPIRY_SECONDS = 3600
_NOT_IN_TRANSACTION = "25001"


class _TryAgain(Exception):
    pass


async def execute_write(
    call: Call,
    sql: str,
    idempotency_key: str,
    params: Params = (),
    dry_run: bool = False,
    max_affected_rows: int | None = None,
) -> Reply:
    request = await analysed(len(sql), lambda: check(call, sql, idempotency_key, params, dry_run, max_affected_rows))
    return await call.run(lambda job: _dry_run(job, request) if dry_run else _once(job, request))


async def _dry_run(job: Job, request: Request) -> Outcome:
    script = None
    try:
        async with guarded(job, job.database.limits(), writes=True) as (session, guard):
            script = Script(job, request, session, guard)
            await script.run(0)
    except Error as error:
        raise await _explained(job, request, script, error) from None
    status = f"dry run, rolled back: {script.entry.counts}"
    if script.touched > request.limit or (not request.limit_given and any(write.unbounded for write in request.writes)):
        status += f"\nto commit it, {script.how_to_commit}"
    try:
        replace(request, dry_run=False).require_consent(script.touched)
    except Unconfirmed:
        status += "\ncommitting it needs the person's approval, through a host that can ask"
    return _outcome(job, status, script.entry)


async def _once(job: Job, request: Request) -> Outcome:
    memory, migrated = job.database.writes, False
    job.waits_for = "the first call with this key"
    async with memory.turns.setdefault(request.key, asyncio.Lock()):
        while not job.outcome:
            try:
                job.finish(await _attempt(job, request))
            except _TryAgain:
                pass
            except ledger.NeedsMigration:
                if migrated:
                    raise Error(Code.LEDGER_ERROR, "the tables in schema sql_helper have been altered") from None
                async with transaction(job, job.database.limits(), writes=True) as session:
                    await migrate(session)
                migrated = True
    if time.monotonic() > memory.next_expiry:
        memory.next_expiry = time.monotonic() + _EXPIRY_SECONDS
        async with transaction(job, job.database.limits(), writes=True) as session:
            await ledger.expire(session)
            await session.commit()
    return job.outcome


async def _attempt(job: Job, request: Request) -> Outcome:
    script, committing = None, False
    try:
        async with guarded(job, job.database.limits(), writes=True) as (session, guard):
            if not (earlier := await ledger.claim(session, request.key, request.digest)):
                script = Script(job, request, session, guard)
                await _run_with_consent(job, request, script)
                await ledger.record(session, request.key, script.entry)
                job.refuse_to_stop()
                committing = True
                await session.commit()
                job.finish(outcome := _committed(job, script.entry))
                return outcome
    except Error as error:
        if script and committing and error.code is Code.CONNECTION_FAILED:
            return await _find_out(job, request, script.entry)
        # The first call with this key is still at work, and this one has its outcome to wait for.
        if not script and error.sqlstate == "55P03" and _may_wait(job):
            raise _TryAgain from None
        if error.sqlstate == _NOT_IN_TRANSACTION and len(request.writes) == 1 and not request.writes[0].opaque:
            if entry := await outside.run(job, request):
                return _committed(job, entry)
            raise _TryAgain from None
        raise await _explained(job, request, script, error) from None
    if not earlier.committed_at:
        await outside.wait_for_outcome(job, request)
        raise _TryAgain
    return await _replayed(job, earlier)


async def _run_with_consent(job: Job, request: Request, script: Script) -> None:
    # Only running it tells how many rows it touches. The number is kept, so that a slow write asks before its next run.
    found_large, name = job.database.writes.found_large, request.key + request.digest
    await script.run(next((rows for known, rows in found_large if known == name), 0))
    if script.touched > USUAL_ROWS:
        found_large.appendleft((name, script.touched))
        request.require_consent(script.touched)


def _may_wait(job: Job) -> bool:
    return time.monotonic() - job.started < job.database.settings.long_query_timeout_seconds


async def _find_out(job: Job, request: Request, ours: ledger.Entry) -> Outcome:
    """The connection was lost at COMMIT. Claiming the key again waits for that transaction's fate, then shows it."""
    retry = "Send the same call again, with the same key: it cannot be applied twice."
    with suppress(TimeoutError):
        async with asyncio.timeout(_FIND_OUT_SECONDS):
            while True:
                try:
                    async with transaction(job, job.database.limits(), writes=True) as session:
                        entry = await ledger.claim(session, request.key, request.digest)
                except Error as error:
                    if error.code is Code.KEY_CONFLICT:
                        raise
                    await asyncio.sleep(0.25)
                    continue
                if not entry:
                    lost = "the connection was lost at COMMIT, and the ledger shows that the write did not commit"
                    raise Error(Code.CONNECTION_FAILED, lost, next_step=retry)
                return _committed(job, ours) if entry.committed_at == ours.committed_at else await _replayed(job, entry)
    unknown = "the connection was lost at COMMIT and the ledger cannot be read, so the outcome is unknown"
    raise Error(Code.OUTCOME_UNKNOWN, unknown, next_step=f"The same key is safe to retry. {retry}")


async def _explained(job: Job, request: Request, script: Script | None, error: Error) -> Error:
    if isinstance(error, Unconfirmed):
        return error
    if error.sqlstate == _NOT_IN_TRANSACTION:
        error.next_step = "It cannot be rolled back, so send it alone, without dry_run."
    elif error.code is Code.NOT_READ_ONLY:
        error.next_step = READ_ONLY
    elif error.code in (Code.CONNECTION_FAILED, Code.TIMEOUT) and script:
        error.next_step = "Nothing was changed and the key is still free. Send the same call again, or a smaller write."
    if not script or not script.current:
        return error
    if len(request.writes) > 1 and error.position is None:
        error.position = 0
    return await with_fix(job, error, script.current.statement)


def _committed(job: Job, entry: ledger.Entry) -> Outcome:
    return _outcome(job, f"committed: {entry.counts}", entry)


async def _replayed(job: Job, entry: ledger.Entry) -> Outcome:
    status = f"replayed, not run again; first committed at {entry.committed_at}: {entry.counts}"
    job.discard_rows()
    if entry.rows is None:
        return Reply(f"{status}\nits {entry.returned} returned rows expired after {ledger.KEPT_DAYS} days")
    spool = job.new_spool(RETURNED_ROWS)
    await spool.add(entry.rows)
    if spool.rows < entry.returned:
        spool.left_out = (
            f"it returned {entry.returned} rows, of which the ledger keeps 1 MB; read the rest with a query"
        )
    return _outcome(job, status, entry)


def _outcome(job: Job, status: str, entry: ledger.Entry) -> Outcome:
    cap = job.database.settings.max_reply_bytes
    if not entry.columns or not job.spool:
        return Reply(status)
    return Extent(entry.columns, job.spool.rows, job.spool.left_out, shorten(status, cap // 3))
