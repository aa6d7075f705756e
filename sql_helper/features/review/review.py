"""review_sql: gathers what can be said of each statement. Nothing but a read is ever run."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module

from sql_helper.catalog.definition import definition
from sql_helper.catalog.details import common_values
from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.limits import Limits
from sql_helper.errors import Code, Error, shorten
from sql_helper.features.review import plan as plans
from sql_helper.features.review.indexes import index_advice
from sql_helper.features.review.migration.exposure import exposed
from sql_helper.features.review.migration.impact import Impact
from sql_helper.features.review.migration.lint import lint
from sql_helper.features.review.scans import scans
from sql_helper.features.review.speed import speed_findings, where_time_went
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.schema import current_schema, with_fix
from sql_helper.jobs.transaction import transaction
from sql_helper.jobs.vet import analysed, guarded
from sql_helper.results.findings import Finding, Severity, report
from sql_helper.results.reply import Reply
from sql_helper.sql.guard import Policy
from sql_helper.sql.shape import QUERIES, ROW_CHANGES, explained, intos, steps
from sql_helper.sql.statement import Params, Statement, parse
from sql_helper.sql.uses import changes, scan

# Waiting would queue us behind a migration, and others behind us.
_LOCK_SECONDS = 0.5
_MOST_PLANS = 30
_MOST_DEFINITIONS = 12
_PASSING_FAULTS = Code.CONNECTION_FAILED, Code.CANCELLED, Code.BUSY, Code.INTERNAL_ERROR


async def review_sql(call: Call, sql: str, params: Params = (), analyze: bool = False) -> Reply:
    return await _run(call, sql, params, analyze, call.database.settings.max_reply_bytes, with_definitions=False)


async def review_with_definitions(call: Call, sql: str, cap: int) -> Reply:
    return await _run(call, sql, (), False, cap, with_definitions=True)


async def _run(call: Call, sql: str, params: Params, analyze: bool, cap: int, *, with_definitions: bool) -> Reply:
    statements = await analysed(len(sql), lambda: [_unwrapped(s) for s in parse(sql, params, placeholders=True)])

    async def work(job: Job) -> Reply:
        review = _Review(job, await current_schema(job), statements, analyze)
        await review.run()
        if with_definitions:
            await review.add_definitions()
        return report(review.status(), review.findings, cap, review.background)

    return await call.run(work)


@dataclass
class _Review:
    job: Job
    snapshot: Snapshot
    statements: Sequence[Statement]
    analyze: bool
    findings: list[Finding] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    left_out: dict[str, None] = field(default_factory=dict)
    plans_left: int = _MOST_PLANS

    @property
    def limits(self) -> Limits:
        return self.job.database.impatient(_LOCK_SECONDS)

    def status(self) -> str:
        count = len(set(self.findings))
        verdict = f"{count} finding{'s' * (count != 1)}, worst first" if count else "no problems found"
        verdict += "; each fix mends its own finding only" if count > 1 else ""
        return "\n".join([verdict, *(f"left out: {what}" for what in self.left_out)])

    async def run(self) -> None:
        after_ddl = False
        for statement in self.statements:
            try:
                await (self._query(statement) if _is_plannable(statement) else self._parse_only(statement))
            except Error as error:
                await self._failed(statement, error, after_ddl)
            after_ddl |= statement.tokens[0].key in ("create", "alter", "set", "do")
        if not all(map(_is_plannable, self.statements)):
            await self._migration()

    async def add_definitions(self) -> None:
        names = (
            use.name for statement in self.statements for use in scan(statement.tokens) | changes(statement.tokens)
        )
        found = (self.snapshot.lookup(name.schema or None, name.name) for name in names if name.kind != "function")
        tables: list[Relation] = sorted({table for table in found if table}, key=str)
        async with transaction(self.job, self.limits) as session:
            for table in tables[:_MOST_DEFINITIONS]:
                self.background += ["", *await definition(session, self.snapshot, table)]

    def _add(self, statement: Statement, findings: Sequence[Finding], lines: Sequence[str] = ()) -> None:
        where = f"line {statement.line}: " if len(self.statements) > 1 else ""
        self.findings += (replace(finding, title=where + finding.title) for finding in findings)
        self.background += [where + lines[0], *lines[1:]] if lines else []

    async def _query(self, statement: Statement) -> None:
        await self._wrong_answers(statement)
        if self.plans_left <= 0:
            self.left_out.setdefault("the plans of later statements")
            return
        self.plans_left -= 1
        tokens = statement.tokens
        writes = any(step.verb in ROW_CHANGES for step in steps(tokens))
        runs = self.analyze and not writes and not any(token.kind == "param" for token in tokens)
        if self.analyze and not runs:
            self.left_out.setdefault("analyze, which runs only reads, and only with a value for each placeholder")
        async with guarded(self.job, self.limits) as (session, guard):
            uses = await analysed(len(statement.text), lambda: scan(tokens) | changes(tokens if writes else ()))
            await guard.check(uses, Policy.WRITE if writes else Policy.READ)
            await session.describe(statement.text)
            try:
                plan = await plans.explain(session, await plans.with_stand_ins(session, statement), analyze=runs)
            except Error as error:
                error.position = None  # it is a place in our text, not the caller's
                raise
            read = await scans(session, plan, self.snapshot)
            findings = [*await index_advice(session, plan, read), *speed_findings(statement, plan, read)]
        is_worth_showing = findings or len(self.statements) == 1
        self._add(statement, findings, [*plan.lines(), *where_time_went(plan)] if is_worth_showing else [])

    async def _wrong_answers(self, statement: Statement) -> None:
        answers = await asyncio.to_thread(import_module, f"{__package__}.answers")
        if not (query := await asyncio.to_thread(answers.parsed, statement.text, self.snapshot)):
            self.left_out.setdefault("the checks for wrong answers, as sqlglot cannot parse this SQL")
            return
        if any(token.kind == "string" for token in statement.tokens):
            async with transaction(self.job, self.limits) as session:
                query.common_values = {
                    table: await common_values(session, table, unique_too=True) for table in query.relations
                }
        findings, failed = await asyncio.to_thread(answers.wrong_answers, query)
        self.left_out.update(dict.fromkeys(f"the check {rule}, which cannot follow this SQL" for rule in failed))
        self._add(statement, findings)

    async def _parse_only(self, statement: Statement) -> None:
        """Preparing DDL checks its syntax and no more, except that the query in CREATE … AS or a CALL is analysed."""
        tokens = statement.tokens
        async with guarded(self.job, self.limits) as (session, guard):
            # Analysis reads literals, and so may run a domain's check.
            await guard.check([use for use in scan(tokens) if use.name.kind == "type"], Policy.WRITE)
            await session.describe(statement.text)
        if tokens[0].key in ("do", "call"):
            self.left_out.setdefault(f"what {tokens[0].key.upper()} does, which cannot be seen without running it")

    async def _failed(self, statement: Statement, error: Error, after_ddl: bool) -> None:
        if error.code in _PASSING_FAULTS:
            raise error
        if error.sqlstate == "55P03":
            self.plans_left = 0
            self.left_out.setdefault(f"the plan, as a table is locked. {error.detail or ''}".strip())
        elif error.code is Code.TIMEOUT:
            self.left_out.setdefault(f"the plan, as {error.message}; call again without analyze")
        elif error.code in (Code.NOT_READ_ONLY, Code.WRITE_NOT_ALLOWED, Code.PERMISSION_DENIED):
            self.left_out.setdefault(
                shorten(
                    f"the plan, as it was refused: {error.code}: {error.message}. {error.detail or ''}".strip(), 500
                )
            )
        elif after_ddl and error.code is not Code.SYNTAX_ERROR:
            self.left_out.setdefault("the plans of statements that need what the script itself creates")
        else:
            error = await with_fix(self.job, error, statement)
            if len(self.statements) == 1:
                raise error
            self._add(statement, [Finding(Severity.CRITICAL, f"it would fail: {error.render(1000)}")])

    async def _migration(self) -> None:
        async with transaction(self.job, self.limits) as session:
            lints = await lint(self.statements, session.version)
            if isinstance(lints, str):
                self.left_out.setdefault(f"lint, as {lints}")
                lints = []
            timeouts = [found for found in lints if found.rule in ("require-lock-timeout", "require-timeout-settings")]
            impact = Impact(session, self.snapshot, self.statements)
            for number, statement in enumerate(self.statements):
                if not _is_plannable(statement):
                    own = [found for found in lints if found.statement == number and found not in timeouts]
                    self._add(statement, *await impact.of(statement, own))
            self.findings += await exposed(session, self.snapshot, self.statements)
        if timeouts and impact.blocks:
            title = "with no lock_timeout, a statement that waits for its lock makes other queries queue behind it"
            self.findings.append(Finding(Severity.NOTE, title, fix="SET lock_timeout = '5s'; -- first"))


def _unwrapped(statement: Statement) -> Statement:
    """The statement under an EXPLAIN, whose ANALYZE must not be obeyed."""
    inner = statement.tokens[explained(statement.tokens)[0] :] if statement.tokens[0].key == "explain" else None
    return replace(statement, tokens=inner) if inner else statement


def _is_plannable(statement: Statement) -> bool:
    tokens = statement.tokens
    creates_table = any(tokens[index - 1].key not in ("insert", "merge") for index in intos(tokens))
    return steps(tokens)[0].verb in QUERIES | ROW_CHANGES and not creates_table
