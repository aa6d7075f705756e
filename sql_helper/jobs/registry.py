"""Owns every job: finds them by id, bounds what they keep, and ends them at exit."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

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
    """One person may keep half."""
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
        make_room = partial(self._make_room, person_of(account))
        job = Job(database, account, work, make_room, is_long=is_long)
        self._active.add(job)
        job.runner.add_done_callback(lambda _: self._ended(job))
        return job

    def publish(self, job: Job) -> None:
        """Makes it a task: a job whose id a caller has been given."""
        self._tasks[job.id] = job
        self._make_room(job.person, 0)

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
            self._make_room(job.person, 0)

    def _make_room(self, person: str | None, wanted: int) -> str | None:
        """Drops results, least recently used first. Names the limit if `wanted` bytes still do not fit."""
        most = self.capacity
        self._drop_surplus_results()
        read = [job for job in self._tasks.values() if _can_drop(job)]
        self._shrink(read, _bytes_in_memory, most.memory_bytes)
        if person is not None:
            share = most.total_bytes // 2
            own = [job for job in self._all_jobs() if job.person == person]
            if not self._shrink(own, _bytes_kept, share - wanted):
                return f"{size(share)} for all of your tasks together"
        if not self._shrink(self._all_jobs(), _bytes_kept, most.total_bytes - wanted):
            return f"{size(most.total_bytes)} for all tasks together"
        return None

    def _drop_surplus_results(self) -> None:
        """An unread one goes only when its person has no other."""
        finished = [job for job in self._tasks.values() if job.outcome]
        while len(finished) > self.capacity.finished:
            job = _first_to_go(finished, lambda _: 1)
            finished.remove(job)
            self._forget(job)

    def _shrink(self, jobs: Collection[Job], weight: Callable[[Job], int], limit: int) -> bool:
        """Drops results until these jobs weigh no more than the limit. Tells whether they do."""
        excess = sum(map(weight, jobs)) - limit
        if excess <= 0:
            return True
        droppable = [job for job in jobs if job.id in self._tasks and _can_drop(job) and weight(job)]
        while excess > 0 and droppable:
            job = _first_to_go(droppable, weight)
            excess -= weight(job)
            droppable.remove(job)
            self._forget(job)
        return excess <= 0

    def _all_jobs(self) -> set[Job]:
        return self._active.union(self._tasks.values())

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


def _first_to_go(jobs: Sequence[Job], weight: Callable[[Job], int]) -> Job:
    """It is of whoever holds the most, so that one person's many results push out their own."""
    held: Counter[str | None] = Counter()
    for job in jobs:
        held[job.person] += weight(job)
    [(person, _)] = held.most_common(1)
    theirs = [job for job in jobs if job.person == person]
    return min(theirs, key=lambda job: (job.is_unread, job.last_used))


def _can_drop(job: Job) -> bool:
    return job.outcome is not None and not job.is_unread


def _bytes_kept(job: Job) -> int:
    return job.spool.size if job.spool else 0


def _bytes_in_memory(job: Job) -> int:
    return job.spool.memory if job.spool else 0


def _busy(message: str) -> Error:
    return Error(Code.BUSY, message, next_step="Wait for some to finish, or stop some with cancel_query.")
