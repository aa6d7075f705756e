"""What a feature is given for one call: it starts jobs, waits for them, and turns their state into a reply."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from sql_helper.errors import Code, Error
from sql_helper.jobs import locks
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import Job, Work
from sql_helper.jobs.registry import Registry
from sql_helper.results.page import page
from sql_helper.results.reply import Reply

PAGE_ROWS = 100
_PROGRESS_SECONDS = 1
_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Call:
    database: Database
    registry: Registry
    progress: Callable[[float, str], Awaitable[None]] | None = None
    """Takes the seconds so far and a status, if the caller asked for progress."""
    confirmed: bool = False
    """A person has agreed to this very call."""

    async def run(self, work: Work, max_rows: int = PAGE_ROWS, *, long: bool = False) -> Reply:
        """The work's result, or its task id if it outlasts the wait setting."""
        job = self.registry.start(self.database, work, long=long)
        try:
            await self.wait(job, self.database.settings.wait_seconds)
            reply = await self.answer(job, 0, max_rows)
        except BaseException:
            # The host cancelled the call, so nobody will ever learn this job's id.
            job.stop()
            job.discard_rows()
            raise
        if job.id in reply.text[: reply.text.find("\n\n")]:
            self.registry.keep(job)
        else:
            job.discard_rows()
        return reply

    async def wait(self, job: Job, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.progress and not job.outcome and deadline - time.monotonic() > _PROGRESS_SECONDS:
            await job.wait(_PROGRESS_SECONDS)
            if not job.outcome:
                await self.progress(time.monotonic() - job.started, status(job))
        await job.wait(deadline - time.monotonic())

    async def answer(self, job: Job, offset: int, max_rows: int) -> Reply:
        lock = await _lock_wait(job) if job.session and not job.outcome else None
        outcome = job.outcome
        if outcome is None:
            return running(job, lock)
        if isinstance(outcome, Error):
            raise outcome.with_traceback(None)
        if isinstance(outcome, Reply):
            return outcome
        if not job.spool:
            raise Error(Code.UNKNOWN_TASK, "this result has just expired", next_step="Run the query again.")
        cap = job.database.settings.max_reply_bytes
        try:
            return page(outcome, await job.spool.read(offset, max_rows, cap), offset, job.id, cap)
        except Error as error:
            if not outcome.preface:
                raise
            # A write that has committed must not read as a failure.
            return Reply(f"{outcome.preface}\nits rows cannot be shown: {error.message}")


def running(job: Job, waits_for: str | None = None) -> Reply:
    return Reply(f'{status(job, waits_for)}; next: get_query_result(task_id="{job.id}")')


def status(job: Job, waits_for: str | None = None) -> str:
    done = f"{job.bytes_written / 1e6:.0f} MB" if job.bytes_written else f"{job.spool.rows if job.spool else 0} rows"
    seconds = time.monotonic() - job.started
    waits_for = waits_for or job.waits_for
    if not waits_for and not job.session and seconds > _PROGRESS_SECONDS:
        waits_for = "the database to answer"
    return f"running for {seconds:.1f} s; {done} so far" + (f"; waiting for {waits_for}" if waits_for else "")


async def _lock_wait(job: Job) -> str | None:
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_LOOK_SECONDS):
            if job.session and (held_by := await locks.holders(job.database, job.session)):
                return f"a lock held by {held_by}"
    return None
