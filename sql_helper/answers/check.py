"""The steps of checking one statement: parse it, apply the rules, and look at the data where they ask."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from sql_helper.answers.deadline import Deadline, OutOfTime
from sql_helper.answers.faults import Report, Suspicion
from sql_helper.answers.returned import Returned
from sql_helper.catalog.tables import Table
from sql_helper.errors import Code, Error
from sql_helper.jobs.job import Job
from sql_helper.jobs.looks import Seen, look
from sql_helper.sql import reads
from sql_helper.sql.splice import with_literals, with_values_bound
from sql_helper.sql.statement import Statement
from sql_helper.text.wording import one_line

if TYPE_CHECKING:
    from sql_helper.answers.tree.text import Text

log = logging.getLogger(__name__)

T = TypeVar("T")

LOOK_SECONDS = 0.3
_MOST_LOOKS = 8
_LONGEST_SQL = 100_000
# Threads of their own, so that no number of checks keeps another tool waiting for one.
_THREADS = ThreadPoolExecutor(2, thread_name_prefix="answers")


class Check:
    def __init__(self, job: Job, statement: Statement) -> None:
        self._job = job
        self._statement = statement
        self._deadline = Deadline(0)
        self._parsing: Future[Text | None] | None = None
        self.sql = ""
        """The statement with its values in place, which is what the faults' edits apply to."""

    def begin(self) -> None:
        """Parses in the background, as while the statement runs."""
        self._parsing = self._parsing or _THREADS.submit(self._parse)

    def stop(self) -> None:
        self._deadline.set(0)
        if self._parsing:
            self._parsing.cancel()

    async def run(
        self,
        tables: Sequence[Table],
        returned: Returned | None,
        seconds: float,
        *,
        are_fresh: bool = True,
        may_look: bool = True,
    ) -> Report:
        """Gives what it has after `seconds`, and says what is missing."""
        report = Report()
        self._deadline.set(seconds)
        try:
            async with asyncio.timeout(seconds):
                report = await self._analyse(tables, returned, are_fresh)
                if report.suspicions:
                    await self._settle(report, may_look)
        except (TimeoutError, OutOfTime):
            if not report.suspicions:
                report.not_checked.append("wrong answers, as the check ran out of time")
            for suspicion in report.suspicions:
                _settle_one(report, suspicion, Error(Code.TIMEOUT, "the check ran out of time"))
        finally:
            self.stop()
        return report

    def _parse(self) -> "Text | None":
        from sql_helper.answers import analysis  # slow to load, and many runs never need it

        self.sql = with_literals(self._statement).text if len(self._statement.text) <= _LONGEST_SQL else ""
        return analysis.read(self.sql, self._deadline) if 0 < len(self.sql) <= _LONGEST_SQL else None

    async def _analyse(self, tables: Sequence[Table], returned: Returned | None, are_fresh: bool) -> Report:
        self.begin()
        assert self._parsing
        text = self._parsing.result() if self._parsing.done() else await asyncio.wrap_future(self._parsing)
        if not text:
            why = "cannot be parsed" if 0 < len(self.sql) <= _LONGEST_SQL else "is longer than 100 KB"
            return Report(not_checked=[f"wrong answers, as this SQL {why}"])
        from sql_helper.answers import analysis

        return await _in_thread(lambda: analysis.analyse(text, tables, returned, self._deadline, are_fresh))

    async def _settle(self, report: Report, may_look: bool) -> None:
        texts = list(dict.fromkeys(suspicion.sql for suspicion in report.suspicions if suspicion.sql))
        seen = await self._look(texts[:_MOST_LOOKS]) if texts and may_look else {}
        seen |= dict.fromkeys(texts[_MOST_LOOKS:], Error(Code.TOO_LARGE, f"a check takes at most {_MOST_LOOKS} looks"))
        unseen = Error(Code.PERMISSION_DENIED, "no look at the data can be made for it")

        def conclude() -> Report:
            settled = Report()
            for suspicion in report.suspicions:
                self._deadline.check()
                _settle_one(settled, suspicion, seen.get(suspicion.sql or "", unseen))
            return settled

        settled = await _in_thread(conclude)
        report.faults += settled.faults
        report.not_checked += settled.not_checked

    async def _look(self, texts: Sequence[str]) -> dict[str, Seen]:
        try:
            looks = await _in_thread(lambda: [reads.as_read(with_values_bound(sql)) for sql in texts])
            seen = await look(self._job, looks, LOOK_SECONDS, self._statement.settings)
            return dict(zip(texts, seen, strict=True))
        except Error as error:
            return dict.fromkeys(texts, error)


def _settle_one(report: Report, suspicion: Suspicion, seen: Seen) -> None:
    if isinstance(seen, Error):
        log.debug("a look failed: %s", seen.message)
    if not isinstance(seen, Error):
        report.faults += suspicion.conclude(seen)
    elif suspicion.if_unseen is not None:
        report.faults += suspicion.if_unseen
    else:
        # PostgreSQL's own message could quote a value.
        why = f"a look at the data failed ({seen.code})" if seen.sqlstate else one_line(seen.message, 100)
        report.not_checked.append(f"whether {suspicion.question}, as {why}")


async def _in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_THREADS.submit(work))
