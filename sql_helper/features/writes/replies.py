"""What a write answers."""

from collections.abc import Sequence

from sql_helper.db.rows import TextRows
from sql_helper.features.writes import ledger
from sql_helper.features.writes.consent import Consent
from sql_helper.features.writes.outcomes import Committed, Effects, Replayed
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.tally import RETURNED_ROWS, Tally
from sql_helper.jobs.job import Job, Outcome
from sql_helper.results.notices import Notices
from sql_helper.results.page import KeptRows
from sql_helper.results.reply import Reply
from sql_helper.text.wording import first_few, one_line, shorten


def committed(job: Job, outcome: Committed) -> Outcome:
    return with_rows(job, [f"committed: {outcome.effects.counts}"], outcome.effects, outcome.notices)


async def replayed(job: Job, outcome: Replayed) -> Outcome:
    effects = outcome.effects
    status = f"replayed, not run again; first committed at {outcome.committed_at}: {effects.counts}"
    if effects.rows is None:
        expired = f"expired after {ledger.KEPT_DAYS} days"
        fate = (
            expired if outcome.has_expired else "are not in the ledger, which keeps none that another role could read"
        )
        return Reply([status, f"its {effects.returned} returned rows {fate}"])
    spool = job.new_spool(RETURNED_ROWS)
    await spool.add(TextRows(effects.rows, effects.rows.count(b"\n")))
    if spool.rows < effects.returned:
        spool.left_out = (
            f"it returned {effects.returned} rows, of which the ledger keeps 1 MB; read the rest with a query"
        )
    return with_rows(job, [status], effects, Notices())


async def tried_out(job: Job, request: Request, tally: Tally, consent: Consent) -> Outcome:
    effects = await tally.effects()
    lines = [f"dry run, rolled back: {effects.counts}"]
    lacks_a_limit = not request.is_limit_given and any(write.takes_every_row for write in request.writes)
    if tally.touched > request.limit or lacks_a_limit:
        lines.append(f"to commit it, {request.how_to_allow(tally.touched)}")
    if consent.is_needed_to_commit:
        reasons = one_line(first_few([loss.what for loss in consent.losses], "; "), 700)
        lines.append("committing it needs the person's approval" + (f": it {reasons}" if reasons else ""))
    return with_rows(job, lines, effects, tally.notices)


def with_rows(job: Job, status: Sequence[str], effects: Effects, notices: Notices) -> Outcome:
    """The returned rows, if there are any, are in the job's spool."""
    cap = job.database.settings.max_reply_bytes
    if not effects.columns or not job.spool:
        return Reply([*status, *notices.lines(cap)])
    before = [shorten("\n".join(status), cap * 2 // 3)]
    return KeptRows(effects.columns, job.spool.rows, job.spool.left_out, before, notices.lines(cap))
