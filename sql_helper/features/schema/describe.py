"""describe_tables: everything about some tables or functions, and how to join the tables."""

import asyncio
from collections.abc import Sequence

from sql_helper.catalog import names
from sql_helper.catalog.model import Function, Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.batch import Batch
from sql_helper.db.profile import Purpose
from sql_helper.errors import Code, Error
from sql_helper.features.schema.definition import definition
from sql_helper.features.schema.facts import DescribedTable, add_samples, read_facts
from sql_helper.features.schema.joins import join_lines
from sql_helper.features.schema.routine import routine
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import in_thread_if_long
from sql_helper.jobs.schema import current_schema
from sql_helper.results.listing import listing
from sql_helper.results.reply import Reply, ToolCall
from sql_helper.sql import mentions
from sql_helper.sql.statement import split_script

MOST_TABLES = 100
_MOST_FOR_SQL = 12
_MOST_OVERLOADS = 10
# For each table, so it is only long enough for a quick ALTER to finish.
_LOCK_SECONDS = 0.05


async def describe_tables(call: Call, tables: Sequence[str], offset: int = 0) -> Reply:
    if not 1 <= len(tables) <= MOST_TABLES:
        raise Error(Code.INVALID_ARGUMENT, f"tables must have 1 to {MOST_TABLES} names")

    async def work(job: Job) -> Reply:
        snapshot = await current_schema(job)
        named, notes = await asyncio.to_thread(_resolve, snapshot, tables)
        found = await _read_all(job, named)
        tables_found = [each for each in found if isinstance(each, DescribedTable)]
        # The path comes first, so that it is never on a later page.
        path = await asyncio.to_thread(join_lines, tables_found) if len(tables_found) > 1 else []
        lines = _spaced([path, *_definitions(snapshot, found)])
        cap = call.database.settings.max_reply_bytes
        return listing(notes, lines[offset:], offset, len(lines), cap, ToolCall("describe_tables", {"tables": tables}))

    return await call.run(work)


async def describe_tables_in(call: Call, sql: str) -> Reply:
    """The definitions of the first few tables that some SQL mentions."""

    async def work(job: Job) -> Reply:
        snapshot = await current_schema(job)
        statements = await in_thread_if_long(sql, lambda: split_script(sql))
        found = {snapshot.named(name) for statement in statements for name, _ in mentions.tables(statement)}
        relations = sorted(filter(None, found), key=str)[:_MOST_FOR_SQL]
        return Reply(body=_spaced(_definitions(snapshot, await _read_all(job, relations))))

    return await call.run(work)


async def _read_all(job: Job, named: Sequence[Relation | Function]) -> list[DescribedTable | list[str]]:
    """A table's facts, or a function's lines."""
    limits = job.database.limits().with_short_lock_wait(_LOCK_SECONDS)
    async with borrow(job, Purpose.CATALOG, limits) as session:
        batch = Batch(session)
        found: list[DescribedTable | list[str]] = await batch.run(_read(batch, each) for each in named)
    await add_samples(job, [each for each in found if isinstance(each, DescribedTable)])
    return found


def _definitions(snapshot: Snapshot, found: Sequence[DescribedTable | list[str]]) -> list[list[str]]:
    return [definition(each, snapshot.enums) if isinstance(each, DescribedTable) else each for each in found]


async def _read(batch: Batch, named: Relation | Function) -> DescribedTable | list[str]:
    return await read_facts(batch, named) if isinstance(named, Relation) else await routine(batch, named)


def _spaced(blocks: Sequence[Sequence[str]]) -> list[str]:
    """Their lines, with a blank one between blocks."""
    lines: list[str] = []
    for block in blocks:
        if lines and block:
            lines.append("")
        lines += block
    return lines


def _resolve(snapshot: Snapshot, tables: Sequence[str]) -> tuple[list[Relation | Function], list[str]]:
    """One wrong name does not cost the answer about the others."""
    named: list[Relation | Function] = []
    notes, errors = [], []
    for typed in tables:
        functions = names.functions(snapshot, typed)
        if functions and not names.candidates(snapshot, typed):
            named += functions[:_MOST_OVERLOADS]
            continue
        try:
            relation, others = names.resolve(snapshot, typed)
        except Error as error:
            errors.append(error)
            notes.append(f"left out: {error.message}. {error.next_step}")
        else:
            named.append(relation)
            if others:
                notes.append(f"{relation} is the one that SQL means; there is also {', '.join(map(str, others[:10]))}")
    if not named:
        errors[0].detail = "\n".join(notes[1:])
        raise errors[0]
    return list(dict.fromkeys(named)), notes
