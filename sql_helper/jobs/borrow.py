"""Lends a job a session, and lets others see what the job is waiting for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sql_helper.db.limits import Lane, Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.session import Session
from sql_helper.errors import Error, SqlState
from sql_helper.jobs.job import Job
from sql_helper.jobs.locks import LockWatch

_TOO_SHORT_TO_WATCH = 0.05


@asynccontextmanager
async def borrow(job: Job, purpose: Purpose, limits: Limits) -> AsyncIterator[Session]:
    """If the job is cancelled meanwhile, its statement is stopped in PostgreSQL before this ends."""
    loan = job.database.pool.session(purpose, limits, job.account, is_for_all=job.is_for_all)
    job.waits_for = None if loan.slot.is_free else "a free connection slot"
    async with loan as session:
        job.session, job.waits_for = session, None
        watch = LockWatch(job.database, session)
        # In the diagnosis lane it would need the slot that this session holds.
        if limits.lane is Lane.DIAGNOSIS or limits.lock.seconds <= _TOO_SHORT_TO_WATCH:
            watch.cancel()
        try:
            yield session
        except Error as error:
            if error.sqlstate == SqlState.LOCK_NOT_AVAILABLE and watch.last_seen:
                error.detail = f"The lock is held by {watch.last_seen}."
            raise
        finally:
            watch.cancel()
            job.session = None
