"""The schema as it is now, for the jobs that need it."""

import asyncio
from contextlib import suppress

from sql_helper.catalog import suggest
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.profile import Purpose
from sql_helper.errors import Error
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job
from sql_helper.sql.local_settings import naming
from sql_helper.sql.statement import Statement


async def current_schema(job: Job) -> Snapshot:
    """Takes one round trip, or two if the schema has changed."""
    database = job.database
    async with job.holding(database.schema.lock), borrow(job, Purpose.CATALOG, database.limits()) as session:
        return await database.schema.refresh(session)


async def with_advice(job: Job, error: Error, statement: Statement) -> Error:
    """An error about a caller's statement, with its place and the nearest real names. The job must hold no session."""
    # The snapshot is of our own role and search path, and would mislead under others.
    if suggest.can_help(error) and not naming(statement.settings):
        with suppress(Error):
            snapshot = await current_schema(job)
            others = job.database.others_for(job.account)
            await asyncio.to_thread(suggest.add_advice, error, statement, snapshot, others)
    return statement.locate(error)
