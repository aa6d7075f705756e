"""What a write answers."""

from collections.abc import Sequence

from sql_helper.db.rows import TextRows
from sql_helper.features.writes import ledger
from sql_helper.features.writes.outcomes import Committed, Effects, Replayed
from sql_helper.features.writes.tally import RETURNED_ROWS
from sql_helper.jobs.job import Job, Outcome
from sql_helper.results.notices import Notices
from sql_helper.results.page import KeptRows
from sql_helper.results.reply import Reply
from sql_helper.text.wording import shorten


def committed(job: Job, outcome: Committed) -> Outcome:
    return with_rows(job, [f"committed: {outcome.effects.counts}"], outcome.effects, outcome.notices)


async def replayed(job: Job, outcome: Replayed) -> Outcome:
    effects = outcome.effects
    status = f"replayed, not run again; first committed at {outcome.committed_at}: {effects.counts}"
    if effects.rows is None:
        return Reply([status, f"its {effects.returned} returned rows expired after {ledger.KEPT_DAYS} days"])
    spool = job.new_spool(RETURNED_ROWS)
    await spool.add(TextRows(effects.rows, effects.rows.count(b"\n")))
    if spool.rows < effects.returned:
        spool.left_out = (
            f"it returned {effects.returned} rows, of which the ledger keeps 1 MB; read the rest with a query"
        )
    return with_rows(job, [status], effects, Notices())


def with_rows(job: Job, status: Sequence[str], effects: Effects, notices: Notices) -> Outcome:
    """The returned rows, if there are any, are in the job's spool."""
    cap = job.database.settings.max_reply_bytes
    if not effects.columns or not job.spool:
        return Reply([*status, *notices.lines(cap)])
    before = [shorten("\n".join(status), cap // 3)]
    return KeptRows(effects.columns, job.spool.rows, job.spool.left_out, before, notices.lines(cap))
