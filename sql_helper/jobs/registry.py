"""Owns every job: finds them by id, bounds what they keep, and ends them at exit."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sql_helper.account import Account, person_of
from sql_helper.errors import Code, Error
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import Job, Work
from sql_helper.text.wording import GB, MB, size

# One person may have one in this many of the calls that there is room for.
_SHARES = 4


@dataclass(frozen=True)
class Capacity:
    queued: int = 64
    """Long queries that wait for a slot, for each database."""
    unfinished: int = 1000
    task_bytes: int = GB
    total_bytes: int = 2 * GB
    export_bytes: int = 10 * GB
    idle_seconds: float = 30 * 60
    memory_bytes: int = 32 * MB
    finished: int = 200
    """Each may hold a file open, and macOS allows a process 256."""


class Registry:
    def __init__(self, capacity: Capacity) -> None:
        self.capacity = capacity
        self._active: set[Job] = set()
        self._tasks: dict[str, Job] = {}
        self._sweeper = asyncio.create_task(self._sweep())

    def start(self, database: Database, account: Account | None, work: Work, *, is_long: bool = False) -> Job:
        most = self.capacity
        if is_long:
            long_jobs = [job for job in self._active if job.is_long and job.database is database and not job.outcome]
            if len(long_jobs) >= database.pool.slots.long + most.queued:
                raise _busy(f"{most.queued} long queries are already queued")
            _check_share(account, long_jobs, most.queued, "long queries")
        if len(self._active) >= most.unfinished:
            raise _busy(f"{most.unfinished} calls are already under way")
        _check_share(account, self._active, most.unfinished, "calls")
        job = Job(database, account, work, self._make_room, is_long=is_long)
        self._active.add(job)
        job.runner.add_done_callback(lambda _: self._ended(job))
        return job

    def publish(self, job: Job) -> None:
        """Makes it a task: a job whose id a caller has been given."""
        self._tasks[job.id] = job
        self._make_room(0)

    def find(self, task_id: str, account: Account | None) -> Job:
        """Another person's task is as unknown as one that never was. So is one in a database that they have lost."""
        job = self._tasks.get(task_id.strip().strip("\"'"))
        if not job or job.person != person_of(account) or not job.database.admits(account):
            raise Error(
                Code.UNKNOWN_TASK,
                "no task has this id",
                detail=f"A result is kept for {self.capacity.idle_seconds / 60:g} minutes after its last use, "
                "until newer ones need its room, or until the server restarts.",
                next_step="Copy the id exactly from the reply that gave it. Or send the same call again; "
                "a write with the same idempotency_key, so that it is not applied twice.",
            )
        job.last_used = time.monotonic()
        return job

    async def stop_all_when(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        self._stop_all()

    async def close(self, seconds: float) -> None:
        self._sweeper.cancel()
        self._stop_all()
        if self._active:
            await asyncio.wait([job.runner for job in self._active], timeout=seconds)
        for job in list(self._tasks.values()):
            self._forget(job)

    def _stop_all(self) -> None:
        for job in self._active:
            job.stop()

    def _ended(self, job: Job) -> None:
        self._active.discard(job)
        if job.id in self._tasks:
            self._make_room(0)

    def _make_room(self, wanted: int) -> str | None:
        """Drops results, least recently used first. Names the limit if `wanted` bytes still do not fit.

        An unread one goes only when there are too many of those alone.
        """
        most = self.capacity
        jobs = self._active.union(self._tasks.values())
        total = wanted + sum(job.spool.size for job in jobs if job.spool)
        finished = [job for job in self._tasks.values() if job.outcome]
        finished.sort(key=lambda job: (job.is_unread, job.last_used), reverse=True)
        memory = sum(job.spool.memory for job in finished if job.spool and not job.is_unread)
        while finished:
            lacks_room = total > most.total_bytes or memory > most.memory_bytes
            if len(finished) > most.finished:
                oldest = _last_of_whoever_has_most(finished, lambda job: 1)
            elif lacks_room and not finished[-1].is_unread:
                read = [job for job in finished if not job.is_unread]
                oldest = _last_of_whoever_has_most(read, lambda job: job.spool.size if job.spool else 0)
            else:
                break
            finished.remove(oldest)
            if oldest.spool:
                total -= oldest.spool.size
                memory -= oldest.spool.memory
            self._forget(oldest)
        return f"{size(most.total_bytes)} for all tasks together" if total > most.total_bytes else None

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(self.capacity.idle_seconds / 60)
            stale = time.monotonic() - self.capacity.idle_seconds
            for job in [job for job in self._tasks.values() if job.outcome and job.last_used < stale]:
                self._forget(job)

    def _forget(self, job: Job) -> None:
        del self._tasks[job.id]
        job.discard_rows()


def _check_share(account: Account | None, jobs: Iterable[Job], room_for_all: int, what: str) -> None:
    if account:
        share = max(1, room_for_all // _SHARES)
        if sum(job.person == account.person for job in jobs) >= share:
            raise _busy(f"{share} {what} of yours are already under way")


def _last_of_whoever_has_most(jobs: Sequence[Job], weight: Callable[[Job], int]) -> Job:
    """So that one person's many results push out their own, and not other people's."""
    held: Counter[str | None] = Counter()
    for job in jobs:
        held[job.person] += weight(job)
    [(person, _)] = held.most_common(1)
    return next(job for job in reversed(jobs) if job.person == person)


def _busy(message: str) -> Error:
    return Error(Code.BUSY, message, next_step="Wait for some to finish, or stop some with cancel_query.")
