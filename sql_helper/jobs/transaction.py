"""Gives a job its transaction, and lets others see what the job is waiting for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sql_helper.db.limits import Lane, Limits
from sql_helper.db.session import Session
from sql_helper.errors import Error
from sql_helper.jobs import locks
from sql_helper.jobs.job import Job


@asynccontextmanager
async def transaction(job: Job, limits: Limits, token: str = "", *, writes: bool = False) -> AsyncIterator[Session]:
    pool = job.database.pool
    job.waits_for = "a free connection slot" if pool.is_full(limits.lane) else None
    async with pool.transaction(limits, token, writes=writes) as session:
        job.session, job.waits_for = session, None
        watch = locks.Watch(job.database, session)
        if limits.lane is Lane.DIAGNOSIS:
            watch.cancel()  # it would need the slot that this transaction holds
        try:
            yield session
        except Error as error:
            if error.sqlstate == "55P03" and watch.last_seen:
                error.detail = f"The lock is held by {watch.last_seen}."
            raise
        finally:
            watch.cancel()
            job.session = None
