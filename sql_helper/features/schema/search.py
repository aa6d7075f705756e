"""search_schema: the schema at a glance, or the tables that match some words."""

import asyncio
import re
from collections.abc import Collection

from sql_helper.catalog import names
from sql_helper.catalog.model import Function, Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.compact import LEGEND, enum_lines, function_line, relation_line
from sql_helper.features.schema.overview import listing_call, overview, schema_listing, search_call
from sql_helper.features.schema.ranking import SearchIndex
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.schema import current_schema
from sql_helper.results.listing import listing
from sql_helper.results.reply import Line, Reply
from sql_helper.sql import quote
from sql_helper.text.wording import count

_PAGE_MATCHES = 10
_PAGE_BYTES = 5000
_ALL_COLUMNS_UP_TO = 16


async def search_schema(call: Call, search: str = "", offset: int = 0) -> Reply:
    async def work(job: Job) -> Reply:
        cap = call.database.settings.max_reply_bytes
        return await asyncio.to_thread(_answer, await current_schema(job), search.strip()[:1000], offset, cap)

    return await call.run(work)


def _answer(snapshot: Snapshot, search: str, offset: int, cap: int) -> Reply:
    if not search.strip("*%"):
        return overview(snapshot, offset, cap)
    schema = _schema_named(snapshot, re.sub(r"\.[*%]?$", "", search))
    named = names.candidates(snapshot, search)
    if schema and (re.search(r"\.[*%]?$", search) or not snapshot.schemas[schema]):
        return schema_listing(snapshot, schema, offset, cap)
    matches = snapshot.derived(SearchIndex).search(search)
    # An exact name comes first, and is the one way to find what belongs to PostgreSQL or an extension.
    first: list[Relation | Function] = [r.root for r in named if not r.internal or "_" in search or "." in search]
    first += [f for f in snapshot.functions if f.name == search and (not f.internal or "_" in search)][:3]
    ranked = list(dict.fromkeys([*first, *matches.ranked])) if first else matches.ranked
    if not ranked:
        return Reply([("no match; try other words, or ", search_call(), " with no search for an overview")])
    status: list[Line] = [f"{count(len(ranked), 'match', 'matches')}, best first; {LEGEND}"]
    if schema:
        status.append(("to list that schema: ", listing_call(schema)))
    lines = (_match_line(entry, matches.texts, snapshot) for entry in ranked[offset : offset + _PAGE_MATCHES])
    return listing(status, lines, offset, len(ranked), min(cap, _PAGE_BYTES), search_call(search))


def _schema_named(snapshot: Snapshot, typed: str) -> str | None:
    schemas = snapshot.schemas
    exact = (schema for schema in schemas if typed in (schema, quote.identifier(schema)))
    return next(exact, None) or next((schema for schema in schemas if schema.lower() == typed.strip('"').lower()), None)


def _match_line(entry: Relation | Function, matched: Collection[str], snapshot: Snapshot) -> str:
    if isinstance(entry, Function):
        return function_line(entry)
    labelled = [
        c for c in entry.columns if any(x in matched for x in snapshot.enums.get(c.type.removesuffix("[]"), ()))
    ]
    hits = [c for c in entry.columns if c.name in matched or c.comment in matched or c in labelled]
    keys = {*entry.primary_key, *(name for key in entry.references for name in key.columns)}
    wanted = dict.fromkeys([*hits, *(c for c in entry.columns if c.name in keys), *entry.columns])
    kept = set(list(wanted)[:_ALL_COLUMNS_UP_TO])
    comments = {entry.comment or "", *(column.comment or "" for column in hits)}
    lines = [relation_line(entry, [column for column in entry.columns if column in kept], comments)]
    lines += enum_lines(labelled, snapshot.enums, matched)
    for child in entry.children if entry.relkind != "p" else ():
        own = [column for column in child.columns if not entry.column(column.name)]
        if len(lines) < 5 and (child.name in matched or any(column.name in matched for column in own)):
            lines.append(
                f"child table {child} adds: {quote.identifiers(column.name for column in own[:20]) or 'no columns'}"
            )
    return "\n  ".join(lines)
