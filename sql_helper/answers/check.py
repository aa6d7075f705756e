"""The steps of checking one statement: parse it, apply the rules, and look at the data where they ask."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from sql_helper.answers.deadline import Deadline, OutOfTime
from sql_helper.answers.faults import Report, Suspicion
from sql_helper.answers.returned import Returned
from sql_helper.catalog.tables import Table
from sql_helper.errors import Code, Error
from sql_helper.jobs.job import Job, internal_error
from sql_helper.jobs.looks import Seen, look, why_unseen
from sql_helper.sql import reads
from sql_helper.sql.splice import with_literals, with_values_bound
from sql_helper.sql.statement import Statement

if TYPE_CHECKING:
    from sql_helper.answers.tree.text import SqlText

log = logging.getLogger(__name__)

T = TypeVar("T")

_LOOK_SECONDS = 0.3
_MOST_LOOKS = 8
_LONGEST_SQL = 100_000
# Threads of their own, so that no number of checks keeps another tool waiting for one.
_THREADS = ThreadPoolExecutor(2, thread_name_prefix="answers")
_RULES_ARE_LOADED = threading.Event()


class Check:
    def __init__(self, job: Job, statement: Statement) -> None:
        self._job = job
        self._statement = statement
        self._deadline = Deadline(0)
        self._parsing: Future[SqlText | str] | None = None
        self.sql = ""
        """The statement with its values in place, which is what the faults' edits apply to."""

    def begin(self) -> None:
        """Starts to parse in the background, which can go on while the statement runs."""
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
        # Loading is not part of a check's time, or the first read of a run might go unchecked.
        if not _RULES_ARE_LOADED.is_set():
            await _in_thread(_load_rules)
        from sql_helper.answers import analysis

        report = Report()
        self._deadline.set(seconds)
        try:
            async with asyncio.timeout(seconds):
                text = await self._parsed()
                if isinstance(text, str):
                    return Report(not_checked=[f"wrong answers, as this SQL {text}"])
                report = await _in_thread(lambda: analysis.analyse(text, tables, returned, self._deadline, are_fresh))
                if report.suspicions:
                    await self._settle(report, may_look)
        except (TimeoutError, OutOfTime):
            if not report.suspicions:
                report.not_checked.append("wrong answers, as the check ran out of time")
            for suspicion in report.suspicions:
                _settle_one(report, suspicion, Error(Code.TIMEOUT, "the check ran out of time"))
        except Exception as bug:  # the rows are the caller's, whatever becomes of their check
            report.not_checked.append(f"wrong answers, as {internal_error(bug).message}")
        finally:
            self.stop()
        return report

    async def _parsed(self) -> "SqlText | str":
        self.begin()
        assert self._parsing
        if self._parsing.done():
            return self._parsing.result()
        return await asyncio.wrap_future(self._parsing)

    def _parse(self) -> "SqlText | str":
        """The parsed statement, or why there is none."""
        statement = self._statement
        if len(statement.text) + sum(len(value or "") for value in statement.params) > _LONGEST_SQL:
            return "is longer than 100 KB"
        self.sql = with_literals(statement).text
        _load_rules()
        from sql_helper.answers import analysis

        return analysis.read(self.sql, self._deadline) or "cannot be parsed"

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
            seen = await look(self._job, looks, _LOOK_SECONDS, self._statement.settings)
            return dict(zip(texts, seen, strict=True))
        except Error as error:
            return dict.fromkeys(texts, error)


def _settle_one(report: Report, suspicion: Suspicion, seen: Seen) -> None:
    if not isinstance(seen, Error):
        report.faults += suspicion.conclude(seen)
        return
    log.debug("a look failed: %s", seen.message)
    if suspicion.if_unseen is not None:
        report.faults += suspicion.if_unseen
    else:
        report.not_checked.append(f"whether {suspicion.question}, as {why_unseen(seen)}")


def _load_rules() -> None:
    """sqlglot and the rules are slow to import, and many runs never need them. It blocks."""
    from sql_helper.answers import analysis, rules  # noqa: F401

    rules.all_rules()
    _RULES_ARE_LOADED.set()


async def _in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_THREADS.submit(work))
