"""The schema as it is now, for the jobs that need it."""

import asyncio
from contextlib import suppress

from sql_helper.catalog import suggest
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Error
from sql_helper.jobs.job import Job
from sql_helper.jobs.transaction import transaction
from sql_helper.sql.statement import Statement


async def current_schema(job: Job) -> Snapshot:
    cache = job.database.schema
    async with cache.lock, transaction(job, job.database.limits(), cache.token) as session:
        return await cache.refresh(session)


async def with_fix(job: Job, error: Error, statement: Statement) -> Error:
    """An error about a caller's statement, with its place and the nearest real names. Call it outside a transaction."""
    if suggest.can_help(error):
        with suppress(Error):
            snapshot = await current_schema(job)
            if advice := await asyncio.to_thread(suggest.next_step, error, statement, snapshot):
                # PostgreSQL's own guess ignores grants and quoting, and ours covers it.
                keeps_hint = error.hint and "Perhaps" not in error.hint and error.sqlstate != "42883"
                error.next_step, error.hint = advice, error.hint if keeps_hint else None
    return statement.locate(error)
