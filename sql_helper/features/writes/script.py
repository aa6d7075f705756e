"""Runs the statements of a write in its transaction: each group is judged, sent and measured in turn."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from sql_helper.catalog.type_names import TypeNames
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes import counting, exposure, losses, watch
from sql_helper.features.writes.asker import Asker
from sql_helper.features.writes.changes import images
from sql_helper.features.writes.changes.record import MOST_ROWS as MOST_RECORDED_ROWS
from sql_helper.features.writes.changes.recorder import TOO_MANY_ROWS, Recorder
from sql_helper.features.writes.consent import MANY_ROWS, Consent
from sql_helper.features.writes.group import Group, GroupAnswers, Tripped, groups
from sql_helper.features.writes.judge import Judge
from sql_helper.features.writes.memory import Findings
from sql_helper.features.writes.oversize import VERY_MANY_ROWS, Tripwires
from sql_helper.features.writes.request import Origin, Request
from sql_helper.features.writes.tally import Tally
from sql_helper.features.writes.target import Targets
from sql_helper.jobs.job import Job
from sql_helper.jobs.verdicts import leftovers_of
from sql_helper.sql.commands import Drop, Grant, Truncate
from sql_helper.sql.guard import Verdict
from sql_helper.sql.writes import Write

_AFTER_THE_LAST_STATEMENT = (
    # Deferred triggers fire now, so that their rows are counted and a dry run meets their errors.
    own("SET CONSTRAINTS ALL IMMEDIATE"),
    # A dump turns row security off, under which the ledger could not be used.
    own("SET LOCAL row_security = on"),
)


Inspection = Callable[[Session, "Script"], Awaitable[None]]
"""Looks at a script that has run, and raises if it must not be committed."""


class Script:
    def __init__(self, job: Job, request: Request, consent: Consent, findings: Findings) -> None:
        self._database = job.database
        self._request = request
        self._consent = consent
        self._asker = Asker(request.writes, consent, findings)
        self._findings = findings
        self._groups = list(groups(job, request.writes))
        self._counters = counting.TableCounters()
        self._follows_ddl = False
        self._may_have_deferred_code = False
        self.judge = Judge(job.database, self._groups, dry_run=request.dry_run)
        self.tally = Tally(request)
        self.targets = Targets(request.writes if request.origin is not Origin.BATCH else ())
        self.recorder = Recorder(request.writes, findings.recording, dry_run=request.dry_run)
        self.has_started = False
        self.has_run_unseen_code = False

    @property
    def at_fault(self) -> Write | None:
        """The statement that an error is about."""
        return next((group.at_fault for group in self._groups if group.at_fault), None)

    def opening_queries(self, session: Session) -> list[Query]:
        """For the transaction's first flight to carry."""
        return [*self.judge.test_of_facts(), *self.targets.queries(session)]

    def take_opening_answers(self, answers: Sequence[Answer]) -> None:
        tests = len(self.judge.test_of_facts())
        self.judge.take_test_result(answers[:tests])
        self.targets.learn(answers[tests:])

    async def open_alone(self, session: Session) -> None:
        """For a transaction that has nothing else to send first."""
        queries = self.opening_queries(session)
        if queries:
            self.take_opening_answers(await session.send(*queries))

    async def run(self, session: Session, inspect: Inspection | None = None) -> bool:
        """Raises a refusal, or the question for a person.

        False if it must be rolled back and run again with what is now among the findings: something that it destroys
        unforeseen, which the next attempt can measure, or what kept its changes from being recorded.
        """
        self.has_started = True
        for name in self._findings.emptied:
            await self._count_emptied(session, name)
        self._keep_the_limit(at_the_end=False)
        await self._asker.beforehand(session, self.check_start)
        has_an_effect = not self._groups
        await self.recorder.lock_contested_rows(session)
        open_before = await self._open_tables(session)
        for group in list(self._groups):
            self._keep_the_limit(at_the_end=False)
            verdict = await self.judge.verdict(session, group, follows_ddl=self._follows_ddl)
            await self._asker.just_before(session, group.writes, verdict, follows_ddl=self._follows_ddl)
            if not await self._run_group(session, group, verdict):
                return False
            has_an_effect |= bool(verdict.changes or verdict.changes_more_rows or not group.only_changes_rows)
        if not has_an_effect:
            raise Error(Code.INVALID_ARGUMENT, "this SQL only reads", next_step="Send it to run_read_query.")
        self._keep_the_limit(at_the_end=True)
        if await self.recorder.wants_another_attempt(is_allowed=not self.has_run_unseen_code):
            return False
        if inspect:
            await inspect(session, self)
        if self.tally.touched - self.tally.truncated > self._consent.rows_without_asking:
            self._consent.find([replace(MANY_ROWS, amount=self.tally.rows_by_table())])
        await self._consent.require(session)
        open_after = await self._open_tables(session)
        if open_before and open_after:
            self.tally.remark = exposure.warning(open_before, open_after)
        return True

    async def check_start(self, session: Session) -> None:
        """Raises if the first group is refused or is not valid. Nothing is run."""
        for group in self._groups[:1]:
            await self.judge.first_verdict(session)
            await group.check(session)

    async def _run_group(self, session: Session, group: Group, verdict: Verdict) -> bool:
        truncated = await self._rows_to_truncate(session, group)
        session.may_leave(max(group.leftovers, leftovers_of(verdict)))
        self.has_run_unseen_code |= group.writes[0].is_opaque or verdict.changes_unknown_tables
        type_names = TypeNames(self._database.built_in_types)
        naming = type_names.queries(verdict.types)
        recording = await self._start_recording(session, group, verdict)
        counters = self._counters.queries(group.writes, verdict, is_wanted=self.recorder.needs_counters)
        before, after = self._around(group, verdict)
        try:
            before = [*naming, *counters, *recording, *before]
            answers = await self._send(session, group, verdict, before, [*after, *counters])
        except Error as error:
            if self.recorder.learns_from(error, group.at_fault):
                return False
            raise
        if isinstance(answers, Write):
            return await self._run_in_two(session, group, verdict, answers)

        type_names.learn(answers.before[: len(naming)])
        await self._add_to_tally(session, group, answers, type_names, truncated)
        counted = self._counters.rows_between(answers.before[-1], answers.after[-1]) if counters else counting.Counted()
        self.tally.end_group(counted)
        await self.recorder.end_group(counted)
        self._follows_ddl |= not group.only_changes_rows
        return self._was_foreseen(await watch.destroyed(session, answers.after, self.has_run_unseen_code))

    async def _start_recording(self, session: Session, group: Group, verdict: Verdict) -> list[Query]:
        if self._follows_ddl and self._request.dry_run:
            self.targets = Targets(group.writes)
            await self.targets.look_up(session)
        return self.recorder.start(group.writes, self.targets, verdict, session.limits.statement.seconds)

    async def _run_in_two(self, session: Session, group: Group, verdict: Verdict, second_starts: Write) -> bool:
        """So that a statement's rows are counted after those before it have run."""
        first, second = group.split(second_starts)
        place = self._groups.index(group)
        self._groups[place : place + 1] = first, second
        return await self._run_group(session, first, verdict) and await self._run_group(session, second, verdict)

    def _around(self, group: Group, verdict: Verdict) -> tuple[list[Query], list[Query]]:
        """What goes before and after its statements, to watch any code that they run and to end the script."""
        first = group.writes[0]
        closing = [*_AFTER_THE_LAST_STATEMENT] if group is self._groups[-1] else []
        runs_code = verdict.runs_users_functions or first.runs_a_body
        self._may_have_deferred_code |= runs_code
        if runs_code or isinstance(first.command, Drop) or (self._may_have_deferred_code and group.only_changes_rows):
            opening, ending = watch.queries(follows_ddl=self._follows_ddl)
            return opening, [*closing, *ending]
        if self._may_have_deferred_code and closing:
            opening, ending = watch.queries(follows_ddl=True)
            return [], [*opening, *closing, *ending]
        return [], closing

    async def _send(
        self, session: Session, group: Group, verdict: Verdict, before: Sequence[Query], after: Sequence[Query]
    ) -> GroupAnswers | Write:
        """If a later statement of the group seems very large, this gives that statement, and nothing has run."""
        request = self._request
        too_many = max(request.limit, VERY_MANY_ROWS // len(group.writes))
        most = int(min(too_many, max(VERY_MANY_ROWS, self._consent.rows_without_asking)))
        worth_a_count = min(most, MOST_RECORDED_ROWS) if self.recorder.is_recording else most
        tripwires = Tripwires(group.writes if self._may_be_too_large else [], verdict, worth_a_count)
        while True:
            wires = tripwires.queries()
            answers = await group.run(session, wires, before, after, self.recorder, has_rules=verdict.has_rules)
            if not isinstance(answers, Tripped):
                return answers
            large = await tripwires.reset(session, answers.place, answers.error)
            if not large:
                continue
            if large is not group.writes[0]:
                return large
            rows = await tripwires.count_first(session, request.ceiling)
            if rows > MOST_RECORDED_ROWS:
                self.recorder.leave_out(large, TOO_MANY_ROWS)
            if request.dry_run:
                continue
            if rows > too_many:
                raise self.tally.far_too_many_rows(rows, is_exact=rows <= max(most, request.ceiling))
            if rows > most:
                self._consent.find([replace(MANY_ROWS, amount=f"{rows} rows by one statement alone")])
                await self._consent.require(session)

    @property
    def _may_be_too_large(self) -> bool:
        """The size of a batch or an undo is known. A dry run may be of any size, but is then not recorded."""
        request = self._request
        return request.origin is Origin.CALLER and (not request.dry_run or self.recorder.is_recording)

    async def _add_to_tally(
        self, session: Session, group: Group, answers: GroupAnswers, type_names: TypeNames, truncated: int | None
    ) -> None:
        for write, answer in zip(group.writes, answers.statements, strict=True):
            self.tally.add_statement(write, answer, truncated)
            columns = answer.columns[images.OUR_COLUMNS :] if self.recorder.addition(write) else answer.columns
            if columns:
                self.tally.show(await type_names.label(session, columns), group.returned[write])
        for answer in answers.after:
            self.tally.notices += answer.notices

    def _was_foreseen(self, destroyed: watch.Destroyed) -> bool:
        uncounted = [name for name in destroyed.emptied if name not in self.tally.emptied]
        unknown = [loss for loss in destroyed.losses if loss not in self._consent.losses and not self._consent.is_off]
        self._findings.emptied += uncounted
        self._consent.find(unknown)
        return not uncounted and not unknown

    def _keep_the_limit(self, *, at_the_end: bool) -> None:
        """A write that is only a little over runs to its end, so that the error can give its whole count."""
        tally, request = self.tally, self._request
        is_far_over = tally.truncated > request.limit or tally.touched > max(request.limit, VERY_MANY_ROWS)
        if not request.dry_run and (is_far_over or (at_the_end and tally.touched > request.limit)):
            raise tally.too_many_rows()

    async def _count_emptied(self, session: Session, name: str) -> None:
        tables = await counting.tables_named(session, [name], only=[name], cascade=False)
        rows = await counting.rows_in(session, tables, self._request.ceiling + 1)
        self.tally.add_emptied([name], rows)
        if rows:
            self._consent.find(losses.emptied(table.name, table.oid) for table in tables)

    async def _rows_to_truncate(self, session: Session, group: Group) -> int | None:
        [write, *_] = group.writes
        if not isinstance(write.command, Truncate):
            return None
        try:
            tables = await counting.tables_to_truncate(session, write.command)
            rows = await counting.rows_in(session, tables, self._request.ceiling + 1)
        except Error:
            group.at_fault = write
            raise
        self.tally.add_emptied([table.name for table in tables], rows)
        return rows

    async def _open_tables(self, session: Session) -> Answer | None:
        writes = self._request.writes
        if all(write.only_changes_rows for write in writes):
            return None
        grants = any(write.is_opaque or isinstance(command, Grant) for write in writes for command in write.commands)
        [answer] = await session.send(exposure.open_tables(with_columns=grants))
        return answer
