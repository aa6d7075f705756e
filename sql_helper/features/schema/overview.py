"""The whole schema if it fits, else a map of it; and one schema's relations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.compact import LEGEND, enum_lines, relation_line
from sql_helper.results.listing import call_text, listing
from sql_helper.results.reply import Reply
from sql_helper.sql import quote

# A map is a first look, and should leave the model its context.
_MAP_BYTES = 6000
_MOST_COLUMNS = 60


def overview(snapshot: Snapshot, offset: int, cap: int) -> Reply:
    relations = snapshot.listed
    if not relations:
        return Reply("no tables or views that this role may read")
    if not offset and (whole := _whole(snapshot, relations, f"the whole schema: {_census(relations)}", cap)):
        return whole
    by_schema = defaultdict(list)
    for relation in relations:
        by_schema[relation.schema].append(relation)
    example = call_text("search_schema", {"search": f"{quote.identifier(relations[0].schema)}.*"})
    status = (
        f"{_census(relations)} in {len(by_schema)} schema(s): too many to show in full, so here are the main ones\n"
        f'find tables with search_schema(search="some words"), list a schema with {example}, then describe_tables'
    )
    room = max(60, min(cap // 2, _MAP_BYTES) // len(by_schema) - 30)
    lines = (_schema_line(schema, members, room) for schema, members in list(by_schema.items())[offset:])
    return listing(status, lines, offset, len(by_schema), min(cap, 2 * _MAP_BYTES), "search_schema", {})


def schema_listing(snapshot: Snapshot, schema: str, offset: int, cap: int) -> Reply:
    relations = snapshot.in_schema(schema)
    status = f"schema {quote.identifier(schema)}: {_census(relations)}"
    if not offset and (whole := _whole(snapshot, relations, status, cap)):
        return whole
    lines = (relation_line(relation, relation.columns[:_MOST_COLUMNS]) for relation in relations[offset:])
    search = {"search": f"{quote.identifier(schema)}.*"}
    return listing(f"{status}; {LEGEND}", lines, offset, len(relations), cap, "search_schema", search)


def _whole(snapshot: Snapshot, relations: Sequence[Relation], status: str, cap: int) -> Reply | None:
    if sum(len(relation.columns) for relation in relations) > cap // 5:
        return None
    columns = [column for relation in relations for column in relation.columns]
    comments = {r.comment or "" for r in relations} | {column.comment or "" for column in columns}
    for shown, note in (comments, ""), (set(), "; comments are left out, and describe_tables has them"):
        lines = [relation_line(relation, relation.columns, shown) for relation in relations]
        text = f"{status}; {LEGEND}{note}\n\n" + "\n".join(lines + enum_lines(columns, snapshot.enums))
        if len(text.encode()) <= cap:
            return Reply(text)
    return None


def _census(relations: Sequence[Relation]) -> str:
    counts = Counter("view" if relation.relkind in "vm" else "table" for relation in relations)
    return ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in sorted(counts.items())) or "nothing"


def _schema_line(schema: str, relations: Sequence[Relation], room: int) -> str:
    def names() -> Iterator[str]:
        used = 0
        for relation in sorted(relations, key=lambda r: (-len(r.referenced_by) - len(r.references), -(r.rows or 0))):
            used += len(relation.name.encode()) + 2
            if used > room:
                yield "…"
                return
            yield quote.identifier(relation.name)

    return f"{quote.identifier(schema)} ({_census(relations)}): {', '.join(names())}"
