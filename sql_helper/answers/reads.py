"""A read that checks its own answer. The rows are never changed or held back: it only adds status lines."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from sql_helper.answers.check import Check
from sql_helper.answers.faults import Fault, Report
from sql_helper.answers.returned import MOST_ROWS, Cell, Returned
from sql_helper.catalog.tables import Table, TableRequest
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer, Query, Step
from sql_helper.db.session import Session
from sql_helper.errors import Error
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job
from sql_helper.jobs.own_settings import adopt_settings
from sql_helper.jobs.read import run_read
from sql_helper.jobs.spool import Quota
from sql_helper.results import copy_text
from sql_helper.results.findings import Severity
from sql_helper.results.page import KeptRows
from sql_helper.sql.guard import Verdict
from sql_helper.sql.reads import Read
from sql_helper.sql.risk import Risk, risk_of, shape_of
from sql_helper.text.wording import shorten

_SECONDS = 1
# In a burst of point reads, only one in so long carries the test of its table's facts.
_RETEST_SECONDS = 2
_EVIDENCE_BYTES = 100_000
_MOST_WARNINGS = 3
_WARNINGS_BYTES = 1000
_NOT_CHECKED_BYTES = 300
_MOST_SHAPES = 200


async def run_checked_read(
    job: Job, read: Read, limits: Limits, quota: Quota, *, settings: Sequence[Query] = (), is_bulk: bool = False
) -> KeptRows:
    """`run_read`, with warnings."""
    check = ReadCheck(job, read)
    kept = await run_read(job, read, limits, quota, check, settings=settings, is_bulk=is_bulk)
    if not job.spool or not check.is_needed(kept.count):
        return kept
    text = await job.spool.read(0, MOST_ROWS, _EVIDENCE_BYTES)
    rows = (copy_text.cells(line.decode(errors="replace")) for line in text.split(b"\n")[:-1])
    lines = await check.status_lines([column.name for column in kept.columns], kept.count, rows)
    return replace(kept, after=[*lines, *kept.after])


class _SoundViews(dict[tuple[str, ...], Verdict]):
    """Shapes of plain reads in whose views nothing was found. That holds for as long as the guard's verdict does."""


class ReadCheck:
    """Rides in the read's flight to learn about its tables, and parses it meanwhile."""

    def __init__(self, job: Job, read: Read) -> None:
        self._job = job
        self._read = read
        self._known_tables = job.database.scope(read.statement.settings).tables
        self._risk = risk_of(read.statement)
        self._check = Check(job, read.statement)
        self._request: TableRequest | None = None
        self._tables: list[Table] | None = None
        self._verdict_on_views: Verdict | None = None

    def steps(self, session: Session, verdict: Verdict) -> Sequence[Step]:
        database = self._job.database
        if verdict.reads_a_view and self._risk < Risk.ALWAYS and self._read.can_be_wrapped:
            is_sound = database.memory(_SoundViews).get(shape_of(self._read.statement)) is verdict
            self._verdict_on_views = None if is_sound else verdict
        names = self._read.relation_names if self._risk or self._verdict_on_views else []
        if not names:
            self._tables = []
            return ()
        if self._is_always_needed:
            self._check.begin()
        else:
            recent = self._known_tables.recall(names, _RETEST_SECONDS)
            if recent is not None:
                self._tables = recent
                return ()
        self._request = self._known_tables.request(names)
        return session.aside(self._request.query, _SECONDS)

    def take(self, answers: Sequence[Answer]) -> None:
        if self._request and not answers[0].error:
            self._tables = self._request.read(answers[0].records)

    def is_needed(self, rows: int) -> bool:
        """Whether a result of this many rows is worth checking. One row may be a count of nothing."""
        if self._is_always_needed:
            return True
        return self._risk is Risk.IF_EMPTY and (not rows or (rows == 1 and self._read.may_be_a_total))

    async def status_lines(self, names: Sequence[str], count: int, first_rows: Iterable[Sequence[Cell]]) -> list[str]:
        returned = Returned(names, count, first_rows)
        if not self._is_always_needed and count and not returned.has_a_blank_column:
            return []
        report = await self._report(returned)
        has_found_something = report.faults or report.suspicions or report.not_checked
        if has_found_something:
            self._known_tables.doubt(self._read.relation_names)
        elif self._verdict_on_views:
            self._remember_as_sound(self._verdict_on_views)
        return _lines(report, self._job.database.settings.max_reply_bytes)

    @property
    def _is_always_needed(self) -> bool:
        return self._risk is Risk.ALWAYS or bool(self._verdict_on_views)

    async def _report(self, returned: Returned) -> Report:
        started = asyncio.get_running_loop().time()
        if self._tables is None:
            # Our query met a lock. The read has since waited that out, so ask again.
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(_SECONDS / 2):
                    self._tables = await _read_tables(self._job, self._read)
        if self._tables is None:
            return Report(not_checked=["wrong answers, as the keys and statistics of its tables could not be read"])
        seconds = _SECONDS - (asyncio.get_running_loop().time() - started)
        return await self._check.run(self._tables, returned, seconds, are_fresh=bool(self._request))

    def _remember_as_sound(self, verdict: Verdict) -> None:
        sound = self._job.database.memory(_SoundViews)
        if len(sound) >= _MOST_SHAPES:
            sound.clear()
        sound[shape_of(self._read.statement)] = verdict


async def _read_tables(job: Job, read: Read) -> list[Table]:
    request = job.database.scope(read.statement.settings).tables.request(read.relation_names)
    async with borrow(job, Purpose.CATALOG, job.database.limits()) as session:
        adopt_settings(session, read.statement.settings)
        return request.read(await session.fetch(request.query, last=True))


def _lines(report: Report, reply_cap: int) -> list[str]:
    """The status lines, kept short so that most of a reply is left for its rows."""
    faults = [fault for fault in report.worst_first() if fault.severity is not Severity.NOTE]
    more = f" (and {len(faults) - _MOST_WARNINGS} more)" if len(faults) > _MOST_WARNINGS else ""
    shown = faults[:_MOST_WARNINGS]
    room = min(_WARNINGS_BYTES, reply_cap // 4) - len(more)
    lines = []
    for number, fault in enumerate(shown):
        lines.append(shorten(_warning(fault), room // (len(shown) - number) - 1))
        room -= len(lines[-1].encode()) + 1
    if more:
        lines[-1] += more
    if report.not_checked:
        gaps = "; ".join(dict.fromkeys(report.not_checked))
        lines.append(shorten(f"not checked: {gaps}", min(_NOT_CHECKED_BYTES, reply_cap // 8)))
    return lines


def _warning(fault: Fault) -> str:
    return " ".join(filter(None, [f"warning: {fault.what}.", fault.evidence, fault.advice]))
