"""The schema for hosts that let a person browse it: names to list and complete, and text to attach."""

import asyncio
from collections.abc import Callable

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error
from sql_helper.features.schema.diagram import diagram
from sql_helper.features.schema.search.overview import schema_listing
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.schema import current_schema
from sql_helper.results.reply import Reply
from sql_helper.text.near import nearest, offer

_LISTING_SECONDS = 3


async def table_names(call: Call) -> list[tuple[str, str]]:
    """Schema and name, in order. Hosts ask as they start, so a database that is down or slow gives none."""

    async def work(job: Job) -> Reply:
        await current_schema(job)
        return Reply()

    job = call.start(work)
    await job.wait(_LISTING_SECONDS)
    snapshot = call.database.schema.latest if isinstance(job.outcome, Reply) else None
    return sorted((relation.schema, relation.name) for relation in snapshot.listed) if snapshot else []


async def schema_text(call: Call, schema: str) -> Reply:
    return await _about(call, schema, lambda snapshot, cap: schema_listing(snapshot, schema, 0, cap))


async def schema_diagram(call: Call, schema: str) -> Reply:
    return await _about(call, schema, lambda snapshot, cap: Reply(body=[diagram(snapshot.in_schema(schema), cap)]))


async def _about(call: Call, schema: str, render: Callable[[Snapshot, int], Reply]) -> Reply:
    async def work(job: Job) -> Reply:
        snapshot = await current_schema(job)
        if schema not in snapshot.schemas:
            raise Error(
                Code.UNKNOWN_SCHEMA,
                f"no schema with anything that this role may read is named {schema}",
                next_step=offer(nearest(schema, snapshot.schemas)),
            )
        return await asyncio.to_thread(render, snapshot, call.database.settings.max_reply_bytes)

    return await call.run(work)
