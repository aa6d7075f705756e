"""What a feature is given for one call: it starts jobs, waits for them, and turns their state into a reply."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from sql_helper.account import Account, person_of
from sql_helper.errors import Error
from sql_helper.jobs import locks
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import Job, Work
from sql_helper.jobs.registry import Registry
from sql_helper.jobs.spool import expired
from sql_helper.results.page import KeptRows, page
from sql_helper.results.reply import Reply, get_result, with_next_call
from sql_helper.text.wording import size

PAGE_ROWS = 100
_PROGRESS_SECONDS = 1
_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Call:
    database: Database
    registry: Registry
    account: Account | None = None
    progress: Callable[[float, str], Awaitable[None]] | None = None
    """Takes the seconds so far and a status, if the caller asked for progress."""
    approved: str | None = None
    """The digest of the question to which a person has just said yes."""

    @property
    def person(self) -> str | None:
        """A stable identity for whoever has signed in. None on stdio, and with the single token."""
        return person_of(self.account)

    def start(self, work: Work, *, is_long: bool = False) -> Job:
        return self.registry.start(self.database, self.account, work, is_long=is_long)

    def find_task(self, task_id: str) -> Job:
        return self.registry.find(task_id, self.account)

    async def run(self, work: Work, max_rows: int = PAGE_ROWS, *, is_long: bool = False) -> Reply:
        """The work's result, or its task id if it outlasts the wait setting."""
        job = self.start(work, is_long=is_long)
        try:
            await self.wait(job, self.database.settings.wait_seconds)
            reply = await reply_for(job, 0, max_rows)
        except BaseException:
            # The call has failed, or the host has cancelled it. Either way nobody will learn this job's id.
            job.stop()
            job.discard_rows()
            raise
        # Only a reply that suggests get_query_result tells the caller the id.
        if reply.names_a_task:
            self.registry.publish(job)
        else:
            job.discard_rows()
        return reply

    async def wait(self, job: Job, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.progress and not job.outcome and deadline - time.monotonic() > _PROGRESS_SECONDS:
            await job.wait(_PROGRESS_SECONDS)
            if not job.outcome:
                await self.progress(time.monotonic() - job.started, _progress(job))
        await job.wait(deadline - time.monotonic())


async def reply_for(job: Job, offset: int, max_rows: int) -> Reply:
    """A page of its rows, its own reply, or word that it is still running. Raises its error."""
    lock = None if job.outcome else await _lock_waited_for(job)
    job.is_unread = False
    match job.outcome:
        case KeptRows() as kept:
            return await _page(job, kept, offset, max_rows)
        case Reply() as reply:
            return reply
        case Error() as error:
            raise error.with_traceback(None)
    return still_running(job, lock)


def still_running(job: Job, lock: str | None = None) -> Reply:
    job.is_unread = True
    return Reply([with_next_call(_progress(job, lock), get_result(job.id))], is_running=True)


async def _page(job: Job, kept: KeptRows, offset: int, max_rows: int) -> Reply:
    if not job.spool:
        raise expired()
    cap = job.database.settings.max_reply_bytes
    try:
        return page(kept, await job.spool.read(offset, max_rows, cap), offset, job.id, cap)
    except Error as error:
        if not kept.before:
            raise
        # A write that has committed must not read as a failure.
        return Reply([*kept.before, f"its rows cannot be shown: {error.message}", *kept.after])


def _progress(job: Job, lock: str | None = None) -> str:
    seconds = time.monotonic() - job.started
    rows = job.spool.rows if job.spool else 0
    done = size(job.bytes_written) if job.bytes_written else f"{rows} rows"
    waits_for = lock or job.waits_for
    if not waits_for and not job.session and seconds > _PROGRESS_SECONDS:
        waits_for = "the database to answer"
    text = f"running for {seconds:.1f} s; {job.done or done} so far"
    return f"{text}; waiting for {waits_for}" if waits_for else text


async def _lock_waited_for(job: Job) -> str | None:
    held_by = None
    if job.session:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_LOOK_SECONDS):
                held_by = await locks.holders(job.database, job.session)
    return f"a lock held by {held_by}" if held_by else None
