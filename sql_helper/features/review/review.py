"""review_sql: gathers what can be said of each statement. Nothing but a read is ever run."""

import asyncio
from collections.abc import Sequence
from typing import Any

from sql_helper.answers.check import Check
from sql_helper.answers.faults import Fault
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.catalog.tables import Table
from sql_helper.db.batch import Batch
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer
from sql_helper.db.session import Leftovers, Session
from sql_helper.errors import Code, Error, SqlState
from sql_helper.features.review.fixes import as_finding, mended
from sql_helper.features.review.indexes import IndexReview
from sql_helper.features.review.migration.script import follow_migration
from sql_helper.features.review.notes import Notes
from sql_helper.features.review.script import Earlier, Script, read_script
from sql_helper.features.review.speed import speed_findings, where_time_went
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import describing, in_thread_if_long
from sql_helper.jobs.schema import current_schema, with_advice
from sql_helper.jobs.verdicts import leftovers_of
from sql_helper.results.findings import Finding, Severity
from sql_helper.results.reply import Reply
from sql_helper.sql import commands, local_settings, reads
from sql_helper.sql.binding import bind_as_literals
from sql_helper.sql.commands import Command
from sql_helper.sql.guard import Policy
from sql_helper.sql.parameters import placeholders
from sql_helper.sql.reads import Read
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Params, Statement
from sql_helper.text.wording import shorten
from sql_helper.tuning.plan import Plan
from sql_helper.tuning.planning import Planner
from sql_helper.tuning.tables import Tables, look_up_tables

# A review waits only briefly for a lock: it would queue behind a migration, and others behind it.
_LOCK_SECONDS = 0.5
_MOST_PLANS = 30
_MOST_FIXES = 10
_CHECK_SECONDS = 5
_ENDS_THE_REVIEW = Code.CONNECTION_FAILED, Code.CANCELLED, Code.BUSY, Code.INTERNAL_ERROR
_UNKNOWN_NAMES = Code.UNKNOWN_TABLE, Code.UNKNOWN_COLUMN
_REFUSALS = Code.NOT_READ_ONLY, Code.WRITE_NOT_ALLOWED, Code.PERMISSION_DENIED


async def review_sql(call: Call, sql: str, params: Params = (), analyze: bool = False, cap: int = 0) -> Reply:
    script = await in_thread_if_long(sql, lambda: read_script(sql, params))
    local_settings.check(next(iter(script)).settings, call.database.settings.allow_settings)

    async def work(job: Job) -> Reply:
        review = _Review(job, await current_schema(job), script, analyze)
        await review.run()
        return review.notes.reply(cap or call.database.settings.max_reply_bytes)

    return await call.run(work)


class _Review:
    def __init__(self, job: Job, snapshot: Snapshot, script: Script, analyze: bool) -> None:
        self._job = job
        self._limits = job.database.limits().with_short_lock_wait(_LOCK_SECONDS)
        self._snapshot = snapshot
        self._script = script
        self._analyze = analyze
        self._plans_left = _MOST_PLANS
        self._leftovers = Leftovers.NONE
        """What planning the latest statement may leave in a backend."""
        self._ddl = [statement for statement, command in script.items() if not commands.only_queries(command)]
        self.notes = Notes(is_script=len(script) > 1)
        self._planner = Planner(job, self._limits, next(iter(script)).settings)
        self._indexes = IndexReview(self._planner, snapshot, self.notes)

    async def run(self) -> None:
        ddl_errors = await self._errors_in_ddl() if self._ddl else {}
        earlier = Earlier()
        refused = set()
        for statement, command in self._script.items():
            is_query = commands.only_queries(command)
            if is_query:
                error = await self._review_query(statement, command)
            else:
                error = ddl_errors[statement]

            if error:
                excuse = earlier.excuse_for(error)
                await self._note_failure(statement, error, excuse)
                if error.code is Code.SYNTAX_ERROR or (error.code in _UNKNOWN_NAMES and not excuse):
                    refused.add(statement)
            elif isinstance(command, commands.CreateIndex):
                self._indexes.assume(statement, command)
            elif isinstance(command, commands.Drop) and command.noun == "index":
                self._indexes.forget(command)

            if is_query and earlier.has_moved_names:
                self.notes.not_checked("queries under the script's own search path or role; review each with its SETs")
            earlier.follow(command)
        await self._indexes.advise()
        if self._ddl:
            await self._review_migration(refused)

    async def _review_migration(self, refused: set[Statement]) -> None:
        async with borrow(self._job, Purpose.CATALOG, self._limits) as session:
            migration = await follow_migration(session, self._snapshot, list(self._script), refused)
        answers = {}
        if migration.probes:
            parsed = await self._parse_only(list(migration.probes.values()))
            if not isinstance(parsed, Error):
                answers = parsed
        await asyncio.to_thread(migration.report, answers, self.notes)

    async def _review_query(self, statement: Statement, command: Command) -> Error | None:
        """Reviews a query or a change to rows, and gives the error that kept it from being planned, if any."""
        changes_rows = bool(commands.row_changes(command))
        read = await in_thread_if_long(statement.text, lambda: reads.to_plan(statement, changes_rows=changes_rows))
        check = Check(self._job, statement)
        check.begin()
        plan, failure = None, None
        try:
            plan = await self._plan(read, changes_rows=changes_rows)
        except Error as error:
            failure = error
        if failure and failure.code in _ENDS_THE_REVIEW:
            return failure
        scanned, tables = await self._look_at_tables(plan, read)
        # A look repeats parts of the statement, so the guard and PostgreSQL must have taken the whole.
        report = await check.run(tables, None, _CHECK_SECONDS, may_look=bool(plan))
        self.notes.add(statement, await self._with_fixes(check.sql, report.worst_first(), is_planned=bool(plan)))
        for what in report.not_checked:
            self.notes.not_checked(what)
        if plan:
            await self._review_speed(read, plan, scanned)
        return failure

    async def _with_fixes(self, sql: str, faults: Sequence[Fault], *, is_planned: bool) -> list[Finding]:
        """A fix is given only if PostgreSQL takes it. Otherwise the advice stands alone, in words."""
        fixable = [fault for fault in faults if fault.edits][:_MOST_FIXES]
        fixes = await in_thread_if_long(sql * len(fixable), lambda: {fault: mended(sql, fault) for fault in fixable})
        if fixes and is_planned:
            # The fixes skip the guard: it has just passed the statement, and they add nothing that parsing could run.
            async with self._planner.session(Purpose.READ) as session:
                session.may_leave(self._leftovers)
                answers = await _parsed(session, list(fixes.values()))
            fixes = {fault: fix for fault, fix in fixes.items() if not answers[fix].error}
        return [as_finding(sql, fault, can_fix=fault in fixes) for fault in faults]

    async def _plan(self, read: Read, *, changes_rows: bool) -> Plan | None:
        statement = read.statement
        if self._plans_left <= 0:
            self.notes.leave_out("the plans of later statements")
            return None
        self._plans_left -= 1
        lacks_values = not statement.params and bool(placeholders(statement))
        analyze = self._analyze and not changes_rows and not lacks_values
        if self._analyze and not analyze:
            self.notes.leave_out("analyze, which runs only reads, and only with a value for each placeholder")

        if lacks_values:
            [plan] = (await self._planner.plan_without_values([read])).values()
            if isinstance(plan, Error):
                raise plan
        else:
            plan = await self._planner.plan(read, analyze=analyze)
        self._leftovers = self._planner.leftovers(read)
        return plan

    async def _look_at_tables(self, plan: Plan | None, read: Read) -> tuple[Tables, list[Table]]:
        """Gives the tables that the plan reads and those that the statement names, in one flight."""

        async def find_tables(batch: Batch) -> list[Table]:
            request = self._planner.scope.tables.request(read.relation_names)
            try:
                return request.read(await batch.fetch(request.query))
            except Error as error:
                self.notes.not_checked(f"what rests on its tables' keys and statistics, as {error.message}")
                return []

        async def find_scanned(batch: Batch) -> Tables:
            try:
                return await look_up_tables(batch, [plan] if plan else [], self._snapshot)
            except Error as error:
                self.notes.leave_out(f"advice on speed, as {error.message}")
                return Tables(self._snapshot, {}, {})

        async with self._planner.session(Purpose.CATALOG) as session:
            batch = Batch(session)
            results: list[Any] = await batch.run([find_scanned(batch), find_tables(batch)])
        return results[0], results[1]

    async def _review_speed(self, read: Read, plan: Plan, scanned: Tables) -> None:
        statement = read.statement
        query, what_if = await self._indexes.add(read, plan, scanned)
        as_read = await in_thread_if_long(statement.text, with_literals(statement).as_statement)
        findings = list(speed_findings(as_read, query.plan, query.scans))
        is_worth_showing = findings or what_if or query.obvious or not self.notes.is_script
        lines = [*query.plan.lines(what_if), *where_time_went(query.plan)]
        self.notes.add(statement, findings, lines if is_worth_showing else [])

    async def _errors_in_ddl(self) -> dict[Statement, Error | None]:
        """Parsing DDL checks its syntax and no more, except that the query in CREATE … AS or a CALL is analysed."""
        parsed = await self._parse_only(self._ddl)
        if isinstance(parsed, Error):
            return dict.fromkeys(self._ddl, parsed)
        return {statement: answer.error for statement, answer in parsed.items()}

    async def _parse_only(self, statements: Sequence[Statement]) -> dict[Statement, Answer] | Error:
        """An error is the guard's refusal of them all."""
        script = "".join(statement.text for statement in statements)
        uses = await in_thread_if_long(script, lambda: reads.uses_when_parsed(statements))
        async with borrow(self._job, Purpose.READ, self._limits) as session:
            verdict = await self._job.database.verdicts.look_up(session, uses, Policy.WRITE)
            if verdict.refusal:
                return verdict.refusal
            session.may_leave(leftovers_of(verdict))
            return await _parsed(session, statements)

    async def _note_failure(self, statement: Statement, error: Error, excuse: str | None) -> None:
        notes = self.notes
        if error.code in _ENDS_THE_REVIEW:
            raise error
        if error.sqlstate == SqlState.LOCK_NOT_AVAILABLE:
            self._plans_left = 0
            notes.leave_out(f"the plan, as a table is locked. {error.detail or ''}")
        elif error.code is Code.TIMEOUT:
            notes.leave_out(f"the plan, as {error.message}; call again without analyze")
        elif error.code in _REFUSALS:
            refusal = f"{error.code}: {error.message}. {error.detail or ''}"
            notes.leave_out(shorten(f"the plan, as it was refused: {refusal}", 500))
        elif excuse:
            notes.leave_out(f"the plans of statements that need {excuse}")
        else:
            error = await with_advice(self._job, error, statement)
            if not notes.is_script:
                raise error
            notes.add(statement, [Finding(Severity.CRITICAL, f"it would fail: {error.render(1000)}")])


async def _parsed(session: Session, statements: Sequence[Statement]) -> dict[Statement, Answer]:
    bindings = [bind_as_literals(statement) for statement in statements]
    answers = await session.try_each([describing(binding) for binding in bindings])
    for binding, answer in zip(bindings, answers, strict=True):
        if answer.error:
            answer.error = binding.locate(answer.error)
    return dict(zip(statements, answers, strict=True))
