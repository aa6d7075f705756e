"""Owns every job: finds them by id, bounds what they keep, and ends them at exit."""

import asyncio
import time
from dataclasses import dataclass

from sql_helper.errors import Code, Error
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import Job, Work
from sql_helper.text.wording import GB, MB, size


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

    def start(self, database: Database, work: Work, *, is_long: bool = False) -> Job:
        if is_long:
            ahead = sum(job.is_long and job.database is database and not job.outcome for job in self._active)
            if ahead >= database.pool.long_slots + self.capacity.queued:
                raise _busy(f"{self.capacity.queued} long queries are already queued")
        if len(self._active) >= self.capacity.unfinished:
            raise _busy(f"{self.capacity.unfinished} calls are already under way")
        job = Job(database, work, self._make_room, is_long=is_long)
        self._active.add(job)
        job.runner.add_done_callback(lambda _: self._ended(job))
        return job

    def publish(self, job: Job) -> None:
        """Makes it a task: a job whose id a caller has been given."""
        self._tasks[job.id] = job
        self._make_room(0)

    def find(self, task_id: str) -> Job:
        job = self._tasks.get(task_id.strip().strip("\"'"))
        if not job:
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
            if len(finished) <= most.finished and (finished[-1].is_unread or not lacks_room):
                break
            oldest = finished.pop()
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


def _busy(message: str) -> Error:
    return Error(Code.BUSY, message, next_step="Wait for some to finish, or stop some with cancel_query.")
