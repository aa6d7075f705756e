"""What is settled once for all the batches: that the statement is fit for them, its size, and the person's consent."""

from dataclasses import dataclass, replace

from sql_helper.db.query import own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, Unconfirmed
from sql_helper.features.writes import losses, previews
from sql_helper.features.writes.batches import fitness
from sql_helper.features.writes.batches.progress import Progress
from sql_helper.features.writes.batches.walk import Walk
from sql_helper.features.writes.consent import MANY_ROWS, Consent
from sql_helper.features.writes.memory import Findings
from sql_helper.features.writes.request import USUAL_ROWS, Request
from sql_helper.features.writes.script import Script
from sql_helper.jobs.job import Job
from sql_helper.sql import quote, ranges
from sql_helper.sql.guard import Verdict

_NOW_AND_PATH = """
SELECT pg_catalog.to_json(pg_catalog.now()) #>> '{}', pg_catalog.current_schemas(false)::text
"""


@dataclass
class Plan:
    verb: str
    walk: Walk
    tables: fitness.Tables
    progress: Progress


class Planner:
    def __init__(self, job: Job, request: Request) -> None:
        self._request = request
        self._clauses = fitness.check_form(request)
        findings = Findings()
        self.consent = Consent(request, findings)
        self.whole = Script(job, request, self.consent, findings)
        """The statement as it was sent, which is checked but never run."""

    async def plan(self, session: Session, saved: Progress | None) -> Plan:
        """Raises a refusal, or the question for a person."""
        request, whole = self._request, self.whole
        await whole.open_alone(session)
        await whole.check_start(session)
        verdict = await whole.judge.first_verdict(session)
        target = whole.targets.of(request.writes[0])
        if not target:
            raise fitness.refusal("its table could not be looked up", "Send the call again.")
        tables = await fitness.check_meaning(session, request, self._clauses, target, verdict)

        [(now, path)] = await session.fetch(own(_NOW_AND_PATH))
        scope = f"{target.name} ({quote.identifiers(part.column.name for part in target.key)}) under search path {path}"
        if saved and saved.scope != scope:
            raise _other_scope(saved, scope)
        as_of = saved.as_of if saved else now
        walk = Walk(ranges.as_if_at(self._clauses, as_of), target, request.batch_rows or 1, verdict)
        progress = saved or Progress(scope, as_of, await walk.last_key(session), await walk.count(session))

        if not saved and not request.dry_run and (progress.expected_rows or 0) > request.limit:
            raise whole.tally.far_too_many_rows(progress.expected_rows or 0, is_exact=True)
        if not saved or request.limit > saved.agreed_rows:
            await self._ask(session, progress, verdict)
            progress = progress._replace(agreed_rows=request.limit)
        return Plan(self._clauses.verb.upper(), walk, tables, progress)

    async def _ask(self, session: Session, progress: Progress, verdict: Verdict) -> None:
        request = self._request
        self.consent.foresee(await losses.foresee(session, request.writes))
        is_counted = progress.expected_rows is not None and not progress.batches
        rows = (progress.expected_rows or 0) if is_counted else request.limit
        may_cascade_to_many = verdict.changes_more_rows and request.limit > USUAL_ROWS
        if rows > USUAL_ROWS or may_cascade_to_many:
            amount = f"{rows} rows by the statement itself" if is_counted else f"as many as {rows} rows"
            self.consent.foresee([replace(MANY_ROWS, amount=amount)])
        try:
            await self.consent.require(session)
        except Unconfirmed as unconfirmed:
            await previews.add_to_question(unconfirmed, session, request, self.whole)
            raise


def _other_scope(saved: Progress, scope: str) -> Error:
    return Error(
        Code.KEY_CONFLICT,
        f"this key began its batches on {saved.scope}, and here they would run on {scope}",
        next_step="Carry on from where they began. If this is meant for another table, use a new key.",
    )
