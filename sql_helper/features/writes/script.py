"""Runs the statements of a write in its transaction: each group is judged, sent and counted in turn."""

from collections.abc import Sequence

from sql_helper.catalog.type_names import TypeNames
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes import counting
from sql_helper.features.writes.group import Group, groups
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.tally import Tally
from sql_helper.jobs.job import Job
from sql_helper.jobs.verdicts import leftovers_of
from sql_helper.sql.commands import Truncate
from sql_helper.sql.guard import Policy, Verdict
from sql_helper.sql.uses import Use
from sql_helper.sql.writes import LEDGER_SCHEMA, Write, ledger_refusal

_AFTER_THE_LAST_STATEMENT = (
    # Deferred triggers fire now, so that their rows are counted and a dry run meets their errors.
    own("SET CONSTRAINTS ALL IMMEDIATE"),
    # A dump turns row security off, under which the ledger could not be used.
    own("SET LOCAL row_security = on"),
)


class Script:
    def __init__(self, job: Job, request: Request) -> None:
        self._database = job.database
        self._request = request
        self._groups = list(groups(job, request.writes))
        self._policy = Policy.DRY_RUN if request.dry_run else Policy.WRITE
        self._cached_pass = self._database.verdicts.recall(self._groups[0].uses, self._policy)
        self._verdicts: dict[frozenset[Use], Verdict] = {}
        """Those that are known to hold at this point of the transaction."""
        self._has_changed_catalog = False
        self._counters = counting.TableCounters()
        self.tally = Tally(request)
        self.has_started = False

    @property
    def at_fault(self) -> Write | None:
        """The statement that an error is about."""
        return next((group.at_fault for group in self._groups if group.at_fault), None)

    def test_of_facts(self) -> list[Query]:
        """For an earlier flight to carry. If it passes, the first group's names need not be looked up."""
        return [self._cached_pass.ask_if_fresh] if self._cached_pass else []

    def take_test_result(self, answers: Sequence[Answer]) -> None:
        if self._cached_pass and answers[0].records == [(True,)]:
            self._verdicts[self._groups[0].uses] = self._cached_pass.verdict

    async def check_start(self, session: Session) -> None:
        """Raises if the first group is refused or is not valid. Nothing is run."""
        await self._judge(session, self._groups[0])
        await self._groups[0].check(session)

    async def run(self, session: Session) -> None:
        tally = self.tally
        keeps_limit = not self._request.dry_run
        has_an_effect = False
        for group in self._groups:
            verdict = await self._judge(session, group)
            await self._run_group(session, group, verdict)
            if verdict.changes or verdict.changes_more_rows or not group.only_changes_rows:
                has_an_effect = True
            if keeps_limit and tally.truncated > self._request.limit:
                break
        if not has_an_effect:
            raise Error(Code.INVALID_ARGUMENT, "this SQL only reads", next_step="Send it to run_read_query.")
        if keeps_limit and tally.touched > self._request.limit:
            raise tally.too_many_rows()

    async def _judge(self, session: Session, group: Group) -> Verdict:
        self.has_started = True
        if not group.uses:
            return Verdict()
        verdict = self._verdicts.get(group.uses)
        if not verdict:
            cache = not self._has_changed_catalog
            verdict = await self._database.verdicts.look_up(session, group.uses, self._policy, cache=cache)
            self._verdicts[group.uses] = verdict
        if verdict.refusal:
            group.blame(verdict.refused_name)
            raise verdict.refusal
        for relation in verdict.changed_relations:
            if relation.schema == LEDGER_SCHEMA:
                group.blame(relation.name)
                raise ledger_refusal()
            if relation.schema == "pg_catalog":
                group.blame(relation.name)
                raise Error(Code.WRITE_NOT_ALLOWED, "PostgreSQL's own catalogs and settings cannot be changed as rows")
        return verdict

    async def _run_group(self, session: Session, group: Group, verdict: Verdict) -> None:
        truncated = await self._rows_to_truncate(session, group)
        session.may_leave(max(group.leftovers, leftovers_of(verdict)))
        type_names = TypeNames(self._database.built_in_types)
        naming = type_names.queries(verdict.types)
        counters = self._counters.queries(group.writes, verdict)
        closing = _AFTER_THE_LAST_STATEMENT if group is self._groups[-1] else ()
        has_rules = any(relation.has_rules for relation in verdict.changed_relations)
        answers = await group.run(session, [*naming, *counters], [*closing, *counters], has_rules=has_rules)

        type_names.learn(answers.before[: len(naming)])
        reported = 0
        for write, answer in zip(group.writes, answers.statements, strict=True):
            reported += self.tally.add_statement(write, answer, truncated)
            if answer.columns:
                self.tally.show(await type_names.label(session, answer.columns), group.returned[write])
        for answer in answers.after:
            self.tally.notices += answer.notices
        counted = counting.rows_between(answers.before[-1], answers.after[-1]) if counters else 0
        self.tally.touched += max(reported, counted)
        if not group.only_changes_rows:
            self._has_changed_catalog = True
            self._verdicts.clear()

    async def _rows_to_truncate(self, session: Session, group: Group) -> int | None:
        [write, *_] = group.writes
        if not isinstance(write.command, Truncate):
            return None
        try:
            return await counting.rows_to_truncate(session, write.command, self._request.ceiling + 1)
        except Error:
            group.at_fault = write
            raise
