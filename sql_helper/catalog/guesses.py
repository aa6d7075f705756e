"""Likely foreign keys for tables that declare none, from their columns' names and types."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sql_helper.catalog.model import ForeignKey, Relation, TableColumn
from sql_helper.text import words

_KEY_SUFFIXES = {"id", "key", "sk", "fk", "pk", "code", "no", "number", "uuid"}
_TABLE_AFFIXES = {"dim", "dimension", "fact", "fct", "tbl", "raw", "src", "stg", "ref", "lkp", "d", "f", "t", "v", "vw"}
_FAMILIES = [re.compile(r"(small|big)?int$|numeric"), re.compile(r"text$|(var)?char|citext$")]

Words = tuple[str, ...]


def guess_keys(relations: Sequence[Relation]) -> Iterator[ForeignKey]:
    # Each is filed under its schema and under "", which stands for all of them.
    by_subject: dict[tuple[str, Words], list[Relation]] = defaultdict(list)
    by_key_name: dict[tuple[str, str], list[Relation]] = defaultdict(list)
    for relation in relations:
        for schema in relation.schema, "":
            by_subject[schema, subject_of(relation.name)].append(relation)
        if len(relation.primary_key) == 1 and relation.primary_key[0].lower() not in {*_KEY_SUFFIXES, "name", "date"}:
            by_key_name[relation.schema, relation.primary_key[0]].append(relation)
    # Where people do declare keys, a view's columns would only add noise.
    declaring = {relation.schema for relation in relations if relation.references}
    for source in relations:
        if not source.references and not (source.relkind == "v" and source.schema in declaring):
            for column in source.columns:
                found = _by_name(source, column, by_subject)
                owners = by_key_name.get((source.schema, column.name), ())
                if not found and len(owners) == 1 and owners[0] is not source:
                    found = owners[0], column.name
                if found and (key := found[0].column(found[1])) and _comparable(column, key):
                    yield ForeignKey(source, (column.name,), found[0], (key.name,), None)


def subject_of(table: str) -> Words:
    """What a table of this name has a row for."""
    return tuple(word for word in words.split(table) if word not in _TABLE_AFFIXES)


def identified_by(column: str) -> Words | None:
    """`ship_date` for `ship_date_key`, and no words for `id`. None if the column is not named like a key."""
    name = words.split(column)
    return name[:-1] if name and name[-1] in _KEY_SUFFIXES else None


def _by_name(
    source: Relation, column: TableColumn, by_subject: dict[tuple[str, Words], list[Relation]]
) -> tuple[Relation, str] | None:
    """`ship_date_key` may point to a table of ship dates, or else of dates."""
    name = words.split(column.name)
    if not identified_by(column.name) or name[:-1] == subject_of(source.name):
        return None
    for start in range(len(name) - 1):
        subject = name[start:-1]
        candidates = by_subject.get((source.schema, subject)) or by_subject.get(("", subject), [])
        if len(candidates) > 1:
            candidates = [c for c in candidates[:10] if c.relkind != "v" and not c.name.startswith("stg")]
        if len(candidates) == 1:
            target = candidates[0]
            named = {words.split(other.name): other.name for other in target.columns}
            key = named.get(name[start:]) or named.get(name[-1:])
            if not key and name[-1] in ("id", "key", "fk") and len(target.primary_key) == 1:
                key = target.primary_key[0]
            return (target, key) if key and (target, key) != (source, column.name) else None
    return None


def _comparable(one: TableColumn, other: TableColumn) -> bool:
    return one.type == other.type or any(family.match(one.type) and family.match(other.type) for family in _FAMILIES)
