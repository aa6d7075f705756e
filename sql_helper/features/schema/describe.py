"""describe_tables: everything about some tables, and how to join them."""

import asyncio
from collections.abc import Sequence

from sql_helper.catalog import names
from sql_helper.catalog.definition import definition
from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error
from sql_helper.features.schema.joins import join_lines
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.schema import current_schema
from sql_helper.jobs.transaction import transaction
from sql_helper.results.listing import listing
from sql_helper.results.reply import Reply

MOST_TABLES = 100
_LOCK_SECONDS = 1


async def describe_tables(call: Call, tables: Sequence[str], offset: int = 0) -> Reply:
    if not 1 <= len(tables) <= MOST_TABLES:
        raise Error(Code.INVALID_ARGUMENT, f"tables must have 1 to {MOST_TABLES} names")

    async def work(job: Job) -> Reply:
        snapshot = await current_schema(job)
        relations, notes = await asyncio.to_thread(_resolve, snapshot, tables)
        # The path comes first, so that it is never on a later page.
        lines = await asyncio.to_thread(join_lines, relations) if relations[1:] else []
        async with transaction(job, call.database.impatient(_LOCK_SECONDS)) as session:
            for relation in relations:
                lines += [*([""] if lines else []), *await definition(session, snapshot, relation)]
        cap = call.database.settings.max_reply_bytes
        return listing("\n".join(notes), lines[offset:], offset, len(lines), cap, "describe_tables", {"tables": tables})

    return await call.run(work)


def _resolve(snapshot: Snapshot, tables: Sequence[str]) -> tuple[list[Relation], list[str]]:
    """One wrong name does not cost the answer about the others."""
    relations, notes, errors = [], [], []
    for typed in tables:
        try:
            relation, others = names.resolve(snapshot, typed)
        except Error as error:
            errors.append(error)
            notes.append(f"left out: {error.message}. {error.next_step}")
        else:
            relations.append(relation)
            if others:
                notes.append(f"{relation} is the one that SQL means; there is also {', '.join(map(str, others[:10]))}")
    if not relations:
        errors[0].detail = "\n".join(notes[1:])
        raise errors[0]
    return list(dict.fromkeys(relations)), notes
