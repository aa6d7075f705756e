"""One batch: the caller's statement for one range of keys, judged and measured as any write is."""

from collections.abc import Sequence
from dataclasses import replace

from sql_helper.db.query import Answer
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes.batches import fitness
from sql_helper.features.writes.batches.plan import Plan
from sql_helper.features.writes.batches.progress import Key, Progress
from sql_helper.features.writes.batches.walk import KEY_HAS_MOVED
from sql_helper.features.writes.consent import Consent
from sql_helper.features.writes.memory import Findings
from sql_helper.features.writes.request import Origin, Request
from sql_helper.features.writes.script import Script
from sql_helper.jobs.job import Job
from sql_helper.sql.writes import parse_writes


class Batch:
    def __init__(self, job: Job, whole: Request, plan: Plan, end: Key) -> None:
        self._job = job
        self._whole = whole
        self._plan = plan
        self._end = end
        self._rows_left = whole.limit - plan.progress.all_rows
        sql, params = plan.walk.statement(plan.progress.done_to, end)
        writes = parse_writes(sql, params, job.database.settings.writes)
        request = replace(whole, writes=writes, limit=min(self._rows_left, whole.ceiling), origin=Origin.BATCH)
        findings = Findings()
        consent = Consent(request, findings)
        consent.take_as_given()
        self.script = Script(job, request, consent, findings)

    async def run(self, session: Session, test_results: Sequence[Answer]) -> None:
        """`test_results` are those of the guard's facts for the batch before, which serve if this one's are the same."""
        script = self.script
        were_asked = [(answer.query.sql, answer.query.values) for answer in test_results]
        if were_asked == [(query.sql, query.values) for query in script.opening_queries(session)]:
            script.take_opening_answers(test_results)
        try:
            has_ended = await script.run(session)
        except Error as error:
            if KEY_HAS_MOVED in error.message:
                why = "a trigger or a generated column changes the primary key, so a row could be changed twice"
                raise fitness.refusal(why) from None
            if error.code is Code.TOO_MANY_ROWS and script.tally.touched:
                raise self._too_many_rows() from None
            raise
        finally:
            self._job.discard_rows()
        if not has_ended:
            raise fitness.refusal("code that it runs drops or empties a table")
        fitness.check_effects(self._plan.tables, script.tally.by_table, script.tally.reported)
        self._plan.walk.note(script.tally.reported)

    def progress(self) -> Progress:
        """Once it has committed."""
        before, tally = self._plan.progress, self.script.tally
        return before._replace(
            done_to=self._end,
            batches=before.batches + 1,
            own_rows=before.own_rows + tally.reported,
            all_rows=before.all_rows + tally.touched,
        )

    def _too_many_rows(self) -> Error:
        touched = self.script.tally.touched
        if touched > self._rows_left:
            message = f"a batch of {touched} rows was rolled back, as the whole may touch only {self._whole.limit}"
            next_step = "If that is meant, send the same call with a higher max_affected_rows, and it carries on."
        else:
            message = f"a batch of {touched} rows was rolled back, as one may touch only {self._whole.ceiling}"
            next_step = "Send the same call with a lower batch_rows, and it carries on."
        return Error(Code.TOO_MANY_ROWS, message, detail=self.script.tally.shares() or None, next_step=next_step)
