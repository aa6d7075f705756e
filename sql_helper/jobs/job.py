"""One piece of work for one call: its state, and waiting for it and stopping it."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from sql_helper.account import Account, person_of
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.jobs.database import Database
from sql_helper.jobs.spool import MakeRoom, Quota, Spool
from sql_helper.results.page import KeptRows
from sql_helper.results.reply import Reply

log = logging.getLogger(__name__)

Outcome = KeptRows | Reply | Error
"""`KeptRows` describes the rows in the job's spool."""
Work = Callable[["Job"], Awaitable[Outcome]]


class Job:
    def __init__(
        self, database: Database, account: Account | None, work: Work, make_room: MakeRoom, *, is_long: bool
    ) -> None:
        self.id = secrets.token_urlsafe(12)
        self.database = database
        self.account = account
        self.person = person_of(account)
        self.is_for_all = False
        self.is_long = is_long
        self.started = self.last_used = time.monotonic()
        self.outcome: Outcome | None = None
        self.spool: Spool | None = None
        self.is_unread = False
        """Its caller was told that it is running, and has not yet been given its outcome."""
        # These are for the status of a job that is still running.
        self.session: Session | None = None
        self.bytes_written = 0
        self.done: str | None = None
        """In place of a count of rows or bytes."""
        self.waits_for: str | None = None
        self._make_room = make_room
        self._is_stop_wanted = self._was_stopped = False
        self.is_committing = False
        self.runner = asyncio.create_task(self._run(work))
        # An asyncio task that is cancelled before its first step never enters `_run`.
        self.runner.add_done_callback(self._note_cancel)

    async def wait(self, seconds: float) -> None:
        """Until it has ended, or for that long. Cancelling this leaves the work running."""
        if self.outcome is None:
            await asyncio.wait([self.runner], timeout=seconds)

    def stop(self) -> None:
        """Cancels the work. As that leaves `borrow`, `Session.wind_up` stops its statement in PostgreSQL."""
        self._is_stop_wanted = True
        # A second cancel would cut the unwinding short.
        if not self.is_committing and not self._was_stopped:
            self._was_stopped = True
            self.runner.cancel()

    def refuse_to_stop(self) -> None:
        """Called before COMMIT, which would be left with an unknown outcome if it were interrupted."""
        self.is_committing = True

    def allow_stop(self) -> None:
        """Called after a COMMIT that is not the work's last. A stop that was put off happens now."""
        self.is_committing = False
        if self._is_stop_wanted:
            self.stop()

    @asynccontextmanager
    async def holding(self, lock: asyncio.Lock) -> AsyncIterator[None]:
        """For a lock that other people's jobs need. Meanwhile this one does not queue behind its own person's queries."""
        async with lock:
            was_for_all, self.is_for_all = self.is_for_all, True
            try:
                yield
            finally:
                self.is_for_all = was_for_all

    def new_spool(self, quota: Quota) -> Spool:
        """In place of any rows that it has."""
        self.discard_rows()
        self.spool = Spool(quota, self.database.settings.max_reply_bytes, self._make_room)
        return self.spool

    def discard_rows(self) -> None:
        if self.spool:
            self.spool.close()
            self.spool = None

    async def _run(self, work: Work) -> None:
        try:
            outcome = await work(self)
            if self.is_unread and self.spool:
                await self.spool.leave_memory()
            self._finish(outcome)
        except Error as error:
            # Its traceback would keep the work's frames, and their rows, for as long as the job is kept.
            error.__context__ = None
            self._finish(error.with_traceback(None))
        except Exception as bug:
            self._finish(internal_error(bug))

    def _note_cancel(self, task: "asyncio.Task[None]") -> None:
        if task.cancelled():
            self._finish(Error(Code.CANCELLED, "the task was cancelled and its transaction rolled back"))

    def _finish(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.last_used = time.monotonic()
        if not isinstance(outcome, KeptRows):
            self.discard_rows()


def internal_error(bug: Exception) -> Error:
    # The exception's text could hold a cell or a parameter, so only its type and place are logged by default.
    frame = bug.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f"{frame.tb_frame.f_code.co_qualname}, line {frame.tb_lineno}" if frame else "an unknown place"
    log.error("bug: %s in %s", type(bug).__name__, place, exc_info=bug if log.isEnabledFor(logging.DEBUG) else None)
    return Error(
        Code.INTERNAL_ERROR,
        f"sql-helper has a bug ({type(bug).__name__} in {place})",
        next_step="Other calls still work. Please report this one.",
    )
