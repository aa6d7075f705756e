"""One piece of work for one call: its state, and waiting for it and stopping it."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.jobs.database import Database
from sql_helper.jobs.spool import Quota, Spool
from sql_helper.results.page import Extent
from sql_helper.results.reply import Reply

log = logging.getLogger(__name__)

Outcome = Extent | Reply | Error
"""An `Extent` describes the rows in the job's spool."""
Work = Callable[["Job"], Awaitable[Outcome]]


class Job:
    def __init__(self, database: Database, work: Work, make_room: Callable[[int], str | None], *, long: bool) -> None:
        self.id = secrets.token_urlsafe(12)
        self.database, self.long, self._make_room = database, long, make_room
        self.started = self.last_used = time.monotonic()
        self.outcome: Outcome | None = None
        self.spool: Spool | None = None
        self.session: Session | None = None
        self.bytes_written = 0
        self.waits_for: str | None = None
        self.accepted = asyncio.Event()
        """Set once the SQL is known to be valid, or the job has ended."""
        self._ended = asyncio.Event()
        self._stopping = self._committing = False
        self.task = asyncio.create_task(self._run(work))
        # A task that is cancelled before its first step never enters `_run`.
        self.task.add_done_callback(self._cancelled)

    def finish(self, outcome: Outcome) -> None:
        """The first outcome stands. Work may call this early, so that the reply does not wait for its clean-up."""
        if self.outcome is None:
            self.outcome, self.last_used = outcome, time.monotonic()
            if self.spool and not isinstance(outcome, Extent):
                self.discard_rows()
            self._ended.set()
            self.accepted.set()

    async def wait(self, seconds: float) -> None:
        if self.outcome is None:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._ended.wait()

    def stop(self) -> None:
        """Stops the statement in PostgreSQL too. `task` ends when the connection is clean or closed."""
        if not self._stopping and not self._committing and not self.task.done():
            self._stopping = True
            if self.session:
                self.session.drop_rows()
            asyncio.get_running_loop().call_soon(self.task.cancel)

    def refuse_to_stop(self) -> None:
        """Called before COMMIT, which would be left with an unknown outcome if it were interrupted."""
        if self._stopping:
            raise asyncio.CancelledError
        self._committing = True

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
            self.finish(await work(self))
        except Error as error:
            # Its traceback would keep the work's frames, and their rows, for as long as the task is kept.
            error.__context__ = None
            self.finish(error.with_traceback(None))
        except Exception as bug:
            self.finish(internal_error(bug))

    def _cancelled(self, task: "asyncio.Task[None]") -> None:
        if task.cancelled():
            self.finish(Error(Code.CANCELLED, "the task was cancelled and its transaction rolled back"))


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
