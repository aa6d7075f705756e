"""The whole schema if it fits, else a map of it; and one schema's relations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.compact import LEGEND, enum_lines, relation_line
from sql_helper.results.listing import listing
from sql_helper.results.reply import Line, Reply, ToolCall, status_size
from sql_helper.sql import quote
from sql_helper.text.wording import count

# A map is a first look, and should leave the model its context.
_MAP_BYTES = 6000
_HEADING_BYTES = 30
_LEAST_BYTES_OF_NAMES = 60
_LEAST_BYTES_FOR_A_COLUMN = 5
_MOST_COLUMNS = 60


def search_call(search: str = "") -> ToolCall:
    return ToolCall("search_schema", {"search": search})


def listing_call(schema: str) -> ToolCall:
    return search_call(f"{quote.identifier(schema)}.*")


def overview(snapshot: Snapshot, offset: int, cap: int, remarks: Sequence[Line]) -> Reply:
    relations = snapshot.listed
    if not relations:
        return Reply(["no tables or views that this role may read"])
    if not offset:
        heading = f"the whole schema: {_census(relations)}"
        whole = _whole(snapshot, relations, heading, cap - status_size(remarks) - 1)
        if whole:
            return replace(whole, status=[*whole.status, *remarks])
    by_schema = defaultdict(list)
    for relation in relations:
        by_schema[relation.schema].append(relation)
    find, example = search_call("some words"), listing_call(relations[0].schema)
    status: list[Line] = [
        f"{_census(relations)} in {count(len(by_schema), 'schema')}: too many to show in full, so here are the main ones",
        ("find tables with ", find, ", list a schema with ", example, ", then describe_tables"),
        *remarks,
    ]
    line_bytes = min(cap // 2, _MAP_BYTES) // len(by_schema)
    room = max(_LEAST_BYTES_OF_NAMES, line_bytes - _HEADING_BYTES)
    lines = (_schema_line(schema, members, room) for schema, members in list(by_schema.items())[offset:])
    return listing(status, lines, offset, len(by_schema), min(cap, 2 * _MAP_BYTES), search_call())


def schema_listing(snapshot: Snapshot, schema: str, offset: int, cap: int) -> Reply:
    relations = snapshot.in_schema(schema)
    status = f"schema {quote.identifier(schema)}: {_census(relations)}"
    whole = None if offset else _whole(snapshot, relations, status, cap)
    if whole:
        return whole
    lines = (relation_line(relation, relation.columns[:_MOST_COLUMNS]) for relation in relations[offset:])
    return listing([f"{status}; {LEGEND}"], lines, offset, len(relations), cap, listing_call(schema))


def _whole(snapshot: Snapshot, relations: Sequence[Relation], status: str, cap: int) -> Reply | None:
    if sum(len(relation.columns) for relation in relations) > cap // _LEAST_BYTES_FOR_A_COLUMN:
        return None
    columns = [column for relation in relations for column in relation.columns]
    comments = {relation.comment or "" for relation in relations} | {column.comment or "" for column in columns}
    for shown, note in (comments, ""), (set(), "; comments are left out, and describe_tables has them"):
        lines = [relation_line(relation, relation.columns, shown) for relation in relations]
        reply = Reply([f"{status}; {LEGEND}{note}"], lines + enum_lines(columns, snapshot.enums))
        if len(reply.render().encode()) <= cap:
            return reply
    return None


def _census(relations: Sequence[Relation]) -> str:
    kinds = Counter("view" if relation.relkind in "vm" else "table" for relation in relations)
    return ", ".join(count(number, kind) for kind, number in sorted(kinds.items())) or "nothing"


def _schema_line(schema: str, relations: Sequence[Relation], room: int) -> str:
    names = []
    for relation in sorted(relations, key=_importance, reverse=True):
        room -= len(relation.name.encode()) + len(", ")
        if room < 0:
            names.append("…")
            break
        names.append(quote.identifier(relation.name))
    return f"{quote.identifier(schema)} ({_census(relations)}): {', '.join(names)}"


def _importance(relation: Relation) -> tuple[int, int]:
    return len(relation.referenced_by) + len(relation.references), relation.rows or 0
