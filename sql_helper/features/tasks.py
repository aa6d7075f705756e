"""Later pages of a result, and cancelling."""

from sql_helper.errors import Code, Error
from sql_helper.jobs.call import PAGE_ROWS, Call
from sql_helper.results.reply import Reply

# Hosts give up on a call after about a minute.
_LONGEST_WAIT = 50
_STOP_SECONDS = 2


async def get_query_result(
    call: Call, task_id: str, offset: int = 0, max_rows: int = PAGE_ROWS, wait_seconds: float | None = None
) -> Reply:
    job = call.registry.find(task_id)
    usual = job.database.settings.wait_seconds
    await call.wait(job, usual if wait_seconds is None else min(wait_seconds, max(usual, _LONGEST_WAIT)))
    return await call.answer(job, offset, max_rows)


async def cancel_query(call: Call, task_id: str) -> Reply:
    job = call.registry.find(task_id)
    if job.outcome is None:
        job.stop()
        await job.wait(_STOP_SECONDS)
    if job.outcome is None:
        return Reply(f'cancelling; next: get_query_result(task_id="{job.id}")')
    if isinstance(job.outcome, Error):
        stopped = job.outcome.code is Code.CANCELLED
        return Reply(f"cancelled: {job.outcome.message}" if stopped else f"already failed: {job.outcome}")
    return Reply(f'already finished, so nothing was stopped; next: get_query_result(task_id="{job.id}")')
