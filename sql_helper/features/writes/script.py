"""Runs the statements of a write in its transaction: each group is judged, sent and measured in turn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sql_helper.catalog.type_names import TypeNames
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes import counting, exposure, losses, watch
from sql_helper.features.writes.asker import Asker
from sql_helper.features.writes.consent import MANY_ROWS, Consent
from sql_helper.features.writes.group import Group, GroupAnswers, Tripped, groups
from sql_helper.features.writes.judge import Judge
from sql_helper.features.writes.memory import Findings
from sql_helper.features.writes.oversize import VERY_MANY_ROWS, Tripwires
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.tally import Tally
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
        self.has_started = False
        self.has_run_unseen_code = False

    @property
    def at_fault(self) -> Write | None:
        """The statement that an error is about."""
        return next((group.at_fault for group in self._groups if group.at_fault), None)

    async def run(self, session: Session) -> bool:
        """Raises a refusal, or the question for a person.

        False if it has destroyed something unforeseen. That is now among the findings, and once this transaction is
        rolled back, the next one can measure it.
        """
        self.has_started = True
        for name in self._findings.emptied:
            await self._count_emptied(session, name)
        self._keep_the_limit(at_the_end=False)
        await self._asker.beforehand(session, self._check_start)
        has_an_effect = not self._groups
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
        if self.tally.touched - self.tally.truncated > self._consent.rows_without_asking:
            self._consent.find([replace(MANY_ROWS, amount=self.tally.rows_by_table())])
        await self._consent.require(session)
        open_after = await self._open_tables(session)
        if open_before and open_after:
            self.tally.warning = exposure.warning(open_before, open_after)
        return True

    async def _check_start(self, session: Session) -> None:
        """Raises if the first group is refused or is not valid. Nothing is run."""
        for group in self._groups[:1]:
            await self.judge.verdict(session, group, follows_ddl=False)
            await group.check(session)

    async def _run_group(self, session: Session, group: Group, verdict: Verdict) -> bool:
        truncated = await self._rows_to_truncate(session, group)
        session.may_leave(max(group.leftovers, leftovers_of(verdict)))
        self.has_run_unseen_code |= group.writes[0].is_opaque or verdict.changes_unknown_tables
        type_names = TypeNames(self._database.built_in_types)
        naming = type_names.queries(verdict.types)
        counters = self._counters.queries(group.writes, verdict)
        before, after = self._around(group, verdict)
        answers = await self._send(session, group, verdict, [*naming, *counters, *before], [*after, *counters])
        if isinstance(answers, Write):
            return await self._run_in_two(session, group, verdict, answers)

        type_names.learn(answers.before[: len(naming)])
        await self._add_to_tally(session, group, answers, type_names, truncated)
        counted = self._counters.rows_between(answers.before[-1], answers.after[-1]) if counters else Counter[str]()
        self.tally.end_group(counted)
        self._follows_ddl |= not group.only_changes_rows
        return self._was_foreseen(await watch.destroyed(session, answers.after, self.has_run_unseen_code))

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
        tripwires = Tripwires([] if request.dry_run else group.writes, verdict, most)
        while True:
            answers = await group.run(session, tripwires.queries(), before, after, has_rules=verdict.has_rules)
            if not isinstance(answers, Tripped):
                return answers
            large = await tripwires.reset(session, answers.place, answers.error)
            if large and large is not group.writes[0]:
                return large
            rows = await tripwires.count_first(session, request.ceiling) if large else 0
            if rows > too_many:
                raise self.tally.far_too_many_rows(rows, is_exact=rows <= max(most, request.ceiling))
            if rows > most:
                self._consent.find([replace(MANY_ROWS, amount=f"{rows} rows by one statement alone")])
                await self._consent.require(session)

    async def _add_to_tally(
        self, session: Session, group: Group, answers: GroupAnswers, type_names: TypeNames, truncated: int | None
    ) -> None:
        for write, answer in zip(group.writes, answers.statements, strict=True):
            self.tally.add_statement(write, answer, truncated)
            if answer.columns:
                self.tally.show(await type_names.label(session, answer.columns), group.returned[write])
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
