"""Later pages of a result, and cancelling."""

from sql_helper.errors import Code, Error
from sql_helper.jobs.call import PAGE_ROWS, Call, reply_for
from sql_helper.results.reply import Reply, get_result, with_next_call

# Hosts give up on a call after about a minute.
_LONGEST_WAIT = 50
_STOP_SECONDS = 2


async def get_query_result(
    call: Call, task_id: str, offset: int = 0, max_rows: int = PAGE_ROWS, wait_seconds: float | None = None
) -> Reply:
    job = call.find_task(task_id)
    usual = job.database.settings.wait_seconds
    await call.wait(job, usual if wait_seconds is None else min(wait_seconds, max(usual, _LONGEST_WAIT)))
    return await reply_for(job, offset, max_rows)


async def cancel_query(call: Call, task_id: str) -> Reply:
    job = call.find_task(task_id)
    was_running = job.outcome is None
    if was_running:
        job.stop()
        await job.wait(_STOP_SECONDS)
    match job.outcome:
        case None if job.is_committing:
            return Reply([with_next_call("too late to stop: it is being committed", get_result(job.id))])
        case None:
            return Reply([with_next_call("cancelling", get_result(job.id))])
        case Error(code=Code.CANCELLED, message=message):
            return Reply([f"cancelled: {message}"])
        case Error(code=Code.INTERRUPTED) as error if was_running:
            return Reply([f"stopped: {error}"])
        case Error() as error:
            return Reply([f"already failed: {error}"])
    return Reply([with_next_call("already finished, so nothing was stopped", get_result(job.id))])
