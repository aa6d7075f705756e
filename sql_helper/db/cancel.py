"""Stops a statement from a second connection, for where a proxy drops the protocol's cancel request."""

import asyncio
from contextlib import suppress

from sql_helper.db.connect import Connection
from sql_helper.db.query import own
from sql_helper.errors import Error

_AGAIN_SECONDS = 0.1
_ANSWER_SECONDS = 5
# One address may lead to several servers, so a pid alone could be a stranger's.
_CANCEL = """
SELECT pg_catalog.pg_cancel_backend(pid) FROM pg_catalog.pg_stat_activity
WHERE state = 'active' AND usename = session_user AND pid <> pg_catalog.pg_backend_pid() AND pid = coalesce($1, pid)
  AND application_name = coalesce($2, pg_catalog.current_setting('application_name'))
"""


async def cancel_by_query(busy: Connection, label: str | None, after_seconds: float) -> None:
    """Until its backend is idle, or nothing more can be done."""
    await asyncio.sleep(after_seconds)
    with suppress(Error):
        other = await busy.open_another()
        try:
            while True:
                [answer] = other.pipeline.send([own(_CANCEL, busy.profile.pid, label)])
                await other.pipeline.receive(_ANSWER_SECONDS)
                if answer.error or not answer.records:
                    return
                await asyncio.sleep(_AGAIN_SECONDS)
        finally:
            other.pipeline.close()
