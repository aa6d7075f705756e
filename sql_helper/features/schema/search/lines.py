"""One match of a search: its line, with the columns that matched first, and what in its data matched."""

from collections.abc import Iterator

from sql_helper.catalog.model import Function, Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.compact import enum_lines, function_line, relation_line
from sql_helper.features.schema.search.ranking import Entry, Matches
from sql_helper.sql import quote

_MOST_COLUMNS = 16
_LEAST_COLUMNS = 4
_MOST_OF_THE_DATA = 3


def match_line(entry: Entry, matches: Matches, snapshot: Snapshot, room: int) -> str:
    if isinstance(entry, Function):
        return function_line(entry)
    matched = matches.texts
    labelled = [
        column
        for column in entry.columns
        if not matched.isdisjoint(snapshot.enums.get(column.type.removesuffix("[]"), ()))
    ]
    data = list(_in_the_data(entry, matches))[:_MOST_OF_THE_DATA]
    names = matched | {name for name, _ in data}
    hits = [
        column for column in entry.columns if column.name in names or column.comment in matched or column in labelled
    ]
    keys = {*entry.primary_key, *(name for key in entry.references for name in key.columns)}
    wanted = list(dict.fromkeys([*hits, *(column for column in entry.columns if column.name in keys), *entry.columns]))
    comments = {entry.comment or "", *(column.comment or "" for column in hits)}
    more = [*(line for _, line in data), *enum_lines(labelled, snapshot.enums, matched), *_children(entry, matched)]
    for most in range(_MOST_COLUMNS, _LEAST_COLUMNS - 1, -2):
        kept = [column for column in entry.columns if column in wanted[:most]]
        text = "\n  ".join([relation_line(entry, kept, comments), *more])
        if len(text.encode()) <= room:
            break
    return text


def _in_the_data(relation: Relation, matches: Matches) -> Iterator[tuple[str, str]]:
    """A column's name, and a line about it."""
    for held in matches.values:
        if held.relation is relation:
            yield held.column, f"{quote.identifier(held.column)} holds {quote.shown(held.value)}"
    profile = matches.profiles.get(relation)
    for name, column in profile.columns.items() if profile else ():
        for path, type_name in column.paths.items():
            if not matches.texts.isdisjoint(path):
                yield name, f"has {quote.json_path(quote.identifier(name), path)} ({type_name})"


def _children(relation: Relation, matched: set[str]) -> list[str]:
    lines = []
    for child in relation.children if relation.relkind != "p" else ():
        own = [column.name for column in child.columns if not relation.column(column.name)]
        if child.name in matched or not matched.isdisjoint(own):
            lines.append(f"child table {child} adds: {quote.identifiers(own[:20]) or 'no columns'}")
    return lines[:4]
