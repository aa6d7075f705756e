"""Reads, short and long."""

import asyncio
import math
from contextlib import suppress

from sql_helper.db.limits import Lane
from sql_helper.errors import Code, Error
from sql_helper.jobs.call import PAGE_ROWS, Call, running
from sql_helper.jobs.job import Job, Outcome
from sql_helper.jobs.read import Read, keep_rows, opened, parse_read
from sql_helper.jobs.spool import Quota
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Params

_SHORT_QUOTA = Quota(10_000, 16_000_000, "for all of them use start_long_query, or aggregate in SQL")
_ACCEPT_SECONDS = 2
_CHECK_LOCK_SECONDS = 0.2


async def run_read_query(call: Call, sql: str, params: Params = (), max_rows: int = PAGE_ROWS) -> Reply:
    read = await parse_read(sql, params)
    return await call.run(lambda job: keep_rows(job, read, call.database.limits(), _SHORT_QUOTA), max_rows)


async def start_long_query(call: Call, sql: str, params: Params = ()) -> Reply:
    read = await parse_read(sql, params)
    quota = Quota(math.inf, call.registry.capacity.task_bytes, "select fewer rows or columns to get the rest")

    async def work(job: Job) -> Outcome:
        await _check(job, read)
        job.accepted.set()
        return await keep_rows(job, read, call.database.limits(Lane.LONG), quota)

    job = call.registry.start(call.database, work, long=True)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_ACCEPT_SECONDS):
                await job.accepted.wait()
    except asyncio.CancelledError:
        job.stop()
        raise
    if isinstance(job.outcome, Error):
        raise job.outcome
    call.registry.keep(job)
    return running(job)


async def _check(job: Job, read: Read) -> None:
    """Finds a refusal or a typo now, in the short lane, and not after a wait in the queue."""
    try:
        async with opened(job, read, job.database.impatient(_CHECK_LOCK_SECONDS)):
            pass
    except Error as error:
        # Waiting for a lock here would let long queries fill the short lane.
        if error.code is not Code.TIMEOUT:
            raise
