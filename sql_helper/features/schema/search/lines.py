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
_MOST_CHILDREN = 4
_MOST_ADDED_COLUMNS = 20


def match_line(entry: Entry, matches: Matches, snapshot: Snapshot, room: int) -> str:
    if isinstance(entry, Function):
        return function_line(entry)
    matched = matches.texts
    labelled = [column for column in entry.columns if matched.intersection(snapshot.enums.get(column.element_type, ()))]
    data = list(_in_the_data(entry, matches))[:_MOST_OF_THE_DATA]
    names = matched | {name for name, _ in data}
    hits = [
        column for column in entry.columns if column.name in names or column.comment in matched or column in labelled
    ]
    key_names = {*entry.primary_key, *entry.referring_columns}
    keys = [column for column in entry.columns if column.name in key_names]
    wanted = list(dict.fromkeys([*hits, *keys, *entry.columns]))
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
    if not profile:
        return
    for name, column in profile.columns.items():
        for path, type_name in column.paths.items():
            if not matches.texts.isdisjoint(path):
                yield name, f"has {quote.json_path(quote.identifier(name), path)} ({type_name})"


def _children(relation: Relation, matched: set[str]) -> list[str]:
    """A line for each inheritance child that matched by its name, or by a column that it adds."""
    if relation.relkind == "p":
        return []
    lines = []
    for child in relation.children:
        own = [column.name for column in child.columns if not relation.column(column.name)]
        if child.name in matched or not matched.isdisjoint(own):
            lines.append(f"child table {child} adds: {quote.identifiers(own[:_MOST_ADDED_COLUMNS]) or 'no columns'}")
    return lines[:_MOST_CHILDREN]
