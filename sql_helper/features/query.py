"""Reads, short and long."""

import asyncio
import math
from contextlib import suppress

from sql_helper.answers.reads import run_checked_read
from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.errors import Code, Error
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import PAGE_ROWS, Call, still_running
from sql_helper.jobs.job import Job, Outcome
from sql_helper.jobs.large_reads import LargeReads
from sql_helper.jobs.read import describing, in_thread_if_long, send_read
from sql_helper.jobs.schema import with_advice
from sql_helper.jobs.spool import Quota
from sql_helper.results.reply import Reply
from sql_helper.sql.reads import Read, parse_read
from sql_helper.sql.statement import Params
from sql_helper.text.wording import MB

_SHORT_QUOTA = Quota(10_000, 16 * MB, "for all of them use start_long_query, or aggregate in SQL")
_CHECK_SECONDS = 2
_CHECK_LOCK_SECONDS = 0.2


async def run_read_query(call: Call, sql: str, params: Params = (), max_rows: int = PAGE_ROWS) -> Reply:
    read = await in_thread_if_long(sql, lambda: parse_read(sql, params))
    database = call.database
    large_reads = database.memory(LargeReads)

    async def work(job: Job) -> Outcome:
        is_bulk = large_reads.expects(read, max_rows, database.settings.max_reply_bytes)
        kept = await run_checked_read(job, read, database.limits(), _SHORT_QUOTA, is_bulk=is_bulk)
        large_reads.note(read, kept.count)
        return kept

    return await call.run(work, max_rows)


async def start_long_query(call: Call, sql: str, params: Params = ()) -> Reply:
    read = await in_thread_if_long(sql, lambda: parse_read(sql, params))
    quota = Quota(math.inf, call.registry.capacity.task_bytes, "select fewer rows or columns to get the rest")
    checked = asyncio.Event()

    async def work(job: Job) -> Outcome:
        try:
            await _check(job, read)
        finally:
            checked.set()
        return await run_checked_read(job, read, call.database.limits(Lane.LONG), quota)

    job = call.start(work, is_long=True)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CHECK_SECONDS):
                await checked.wait()
    except asyncio.CancelledError:
        job.stop()
        raise
    if isinstance(job.outcome, Error):
        raise job.outcome
    call.registry.publish(job)
    return still_running(job)


async def _check(job: Job, read: Read) -> None:
    """Finds a refusal or a typo now, in the short lane, and not after a wait in the queue."""
    # Waiting for a lock here would let long queries fill the short lane.
    limits = job.database.limits().with_short_lock_wait(_CHECK_LOCK_SECONDS)
    try:
        async with borrow(job, Purpose.READ, limits) as session:
            await send_read(job.database, session, read, lambda binding: [describing(binding)], last=True)
    except Error as error:
        if error.code is not Code.TIMEOUT:
            raise await with_advice(job, error, read.statement) from None
