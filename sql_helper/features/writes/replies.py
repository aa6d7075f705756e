"""What a write answers."""

from collections.abc import Sequence

from sql_helper.db.rows import TextRows
from sql_helper.features.writes import ledger
from sql_helper.features.writes.changes.preview import within
from sql_helper.features.writes.consent import Consent
from sql_helper.features.writes.outcomes import Committed, Effects, Replayed
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.tally import RETURNED_ROWS, Tally
from sql_helper.jobs.job import Job, Outcome
from sql_helper.results.notices import Notices
from sql_helper.results.page import KeptRows
from sql_helper.results.reply import Reply
from sql_helper.text.wording import first_few, one_line, shorten

_LONGEST_PREVIEW = 4000


def committed(job: Job, outcome: Committed, about_undo: Sequence[str] = ()) -> Outcome:
    return with_rows(job, [f"committed: {outcome.effects.counts}", *about_undo], outcome.effects, outcome.notices)


async def replayed(job: Job, outcome: Replayed, about_undo: Sequence[str] = ()) -> Outcome:
    effects = outcome.effects
    if outcome.undone_at:
        about_undo = [f"it was undone at {outcome.undone_at}; to make the change again, use a new key"]
    status = [f"replayed, not run again; first committed at {outcome.committed_at}: {effects.counts}", *about_undo]
    if effects.rows is None:
        expired = f"expired after {ledger.KEPT_DAYS} days"
        fate = (
            expired if outcome.has_expired else "are not in the ledger, which keeps none that another role could read"
        )
        return Reply([*status, f"its {effects.returned} returned rows {fate}"])
    spool = job.new_spool(RETURNED_ROWS)
    await spool.add(TextRows(effects.rows, effects.rows.count(b"\n")))
    if spool.rows < effects.returned:
        spool.left_out = (
            f"it returned {effects.returned} rows, of which the ledger keeps 1 MB; read the rest with a query"
        )
    return with_rows(job, status, effects, Notices())


async def tried_out(job: Job, request: Request, tally: Tally, consent: Consent, preview: Sequence[str]) -> Outcome:
    effects = await tally.effects()
    lines = [f"dry run, rolled back: {effects.counts}"]
    lines += by_table(job, tally)
    lines += about_committing(request, tally.touched, consent)
    return with_rows(job, [*lines, *fitted(job, preview)], effects, tally.notices)


def by_table(job: Job, tally: Tally) -> list[str]:
    if not tally.has_indirect_changes or not tally.by_table:
        return []
    return [one_line(f"by table: {tally.shares()}", _room_for_a_preview(job))]


def about_committing(request: Request, rows: int, consent: Consent) -> list[str]:
    """What a write that was tried out would need."""
    lines = []
    lacks_a_limit = not request.is_limit_given and any(write.takes_every_row for write in request.writes)
    if rows > request.limit or lacks_a_limit:
        lines.append(f"to commit it, {request.how_to_allow(rows)}")
    if consent.is_needed_to_commit:
        reasons = one_line(first_few([loss.what for loss in consent.losses], "; "), 700)
        lines.append("committing it needs the person's approval" + (f": it {reasons}" if reasons else ""))
    return lines


def fitted(job: Job, preview: Sequence[str]) -> list[str]:
    return within(preview, _room_for_a_preview(job))


def _room_for_a_preview(job: Job) -> int:
    return min(_LONGEST_PREVIEW, job.database.settings.max_reply_bytes // 4)


def with_rows(job: Job, status: Sequence[str], effects: Effects, notices: Notices) -> Outcome:
    """The returned rows, if there are any, are in the job's spool."""
    cap = job.database.settings.max_reply_bytes
    if not effects.columns or not job.spool:
        return Reply([*status, *notices.lines(cap)])
    before = [shorten("\n".join(status), cap * 2 // 3)]
    return KeptRows(effects.columns, job.spool.rows, job.spool.left_out, before, notices.lines(cap))
