"""Likely foreign keys for columns that declare none, from their names and types."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from sql_helper.catalog.model import ForeignKey, Relation, TableColumn
from sql_helper.text import words

_SURE_TENANTS = {"tenant", "org", "organization", "organisation", "workspace"}
TENANTS = _SURE_TENANTS | {"company", "account", "shop", "site"}
"""What the table is usually called that every row of an application belongs to."""
_KEY_SUFFIXES = {"id", "key", "sk", "fk", "pk", "code", "no", "number", "uuid"}
# These may name a table's primary key by any other name.
_PLAIN_KEY_SUFFIXES = "id", "key", "fk"
_SAY_NOTHING = _KEY_SUFFIXES | {"name", "date"}
_LAYERS = {"raw", "src", "stg", "staging", "base", "int"}
_TABLE_AFFIXES = _LAYERS | {"dim", "dimension", "fact", "fct", "tbl", "ref", "lkp", "d", "f", "t", "v", "vw"}
# `stripe_customer_id` is no key of our own customers.
_OTHER_SYSTEMS = frozenset(
    words.split("""
    external ext legacy remote upstream foreign provider gateway crm erp
    stripe paypal braintree zendesk intercom salesforce sf hubspot shopify github google facebook slack quickbooks xero
    """)
)
# A column such as `owner_id` refers to the users, unless there is a table of owners.
_ROLES = frozenset(words.split("assignee owner author creator reviewer approver requester reporter sender by"))
_FAMILIES = [re.compile(r"(small|big)?int$|numeric"), re.compile(r"text$|(var)?char|citext$")]
# Past this many tables of one name, such as one in each tenant's schema, a name says nothing.
_MOST_CANDIDATES = 12
_MOST_PREFIXED = 100

Words = tuple[str, ...]


def subject_of(table: str) -> Words:
    """What a table of this name has a row for."""
    return tuple(word for word in words.split(table) if word not in _TABLE_AFFIXES)


def identified_by(column: str) -> Words | None:
    """`ship_date` for `ship_date_key`, and no words for `id`. None if the column is not named like a key."""
    name = words.split(column)
    return name[:-1] if name and name[-1] in _KEY_SUFFIXES else None


def type_column_of(table: Relation, column: str) -> str | None:
    """`owner_type` for `owner_id`. It names the target row by row, so no key can say where such a column leads."""
    name = _words_of_key(column)
    if len(name) < 2 or name[-1] != "id":
        return None
    wanted = "".join(name[:-1]) + "type"
    return next((other.name for other in table.columns if "".join(words.split(other.name)) == wanted), None)


def guess_keys(relations: Sequence[Relation]) -> Iterator[ForeignKey]:
    tables = _Tables(relations)
    # Where people do declare keys, a view's columns would only add noise.
    declaring = {relation.schema for relation in relations if relation.references}
    for source in relations:
        if source.relkind == "v" and source.schema in declaring:
            continue
        declared = source.referring_columns
        for column in source.columns:
            if column.name in declared:
                continue
            found = tables.target_of(source, column)
            if found:
                yield _with_the_rest_of_the_key(source, column.name, *found)


def guess_between(source: Relation, target: Relation) -> Iterator[ForeignKey]:
    """Bolder guesses, for two tables that someone means to join, in whatever layers or schemas."""
    subject = subject_of(target.name)
    declared = {name for key in source.references if key.oid for name in key.columns}
    for column in source.columns:
        name = _words_of_key(column.name)
        if name == ("id",) and subject == subject_of(source.name):  # two copies of one table
            name = (*subject, "id")
        elif name == subject[-1:] and not column.name.endswith("s"):  # `customer` is an id, `customers` a count
            name = (*name, "id")
        thing = name[:-1] if _KEY_SUFFIXES.intersection(name[-1:]) else ()
        if not _one_ends_the_other(thing, subject) or column.name in declared or _is_another_systems(thing, target):
            continue
        key = target.column(_key_column(target, name) or "")
        if key and _comparable(column, key):
            yield _with_the_rest_of_the_key(source, column.name, target, key.name)


def shared_tenants(source: Relation, target: Relation, known_as: Collection[str] = TENANTS) -> list[str]:
    """The columns of both that seem to tell whose a row is."""
    shared = []
    for column in source.columns:
        if _identifies_one_of(column.name, known_as):
            theirs = target.column(column.name)
            if theirs and _comparable(column, theirs):
                shared.append(column.name)
    return shared


class _Tables:
    def __init__(self, relations: Sequence[Relation]) -> None:
        # Each is filed under its schema and under "", which stands for all of them.
        self._by_subject: dict[tuple[str, Words], list[Relation]] = defaultdict(list)
        self._by_end_of_subject: dict[tuple[str, Words], list[Relation]] = defaultdict(list)
        self._by_key_name: dict[tuple[str, str], list[Relation]] = defaultdict(list)
        for relation in relations:
            subject = subject_of(relation.name)
            for schema in relation.schema, "":
                self._by_subject[schema, subject].append(relation)
            for start in range(1, len(subject)):
                self._by_end_of_subject[relation.schema, subject[start:]].append(relation)
            if len(relation.primary_key) == 1 and relation.primary_key[0].lower() not in _SAY_NOTHING:
                self._by_key_name[relation.schema, relation.primary_key[0]].append(relation)

    def target_of(self, source: Relation, column: TableColumn) -> tuple[Relation, str] | None:
        found = self._by_name(source, _words_of_key(column.name))
        if not found and _identifies_one_of(column.name, _ROLES) and not type_column_of(source, column.name):
            found = self._by_name(source, ("user", "id"))
        owners = self._by_key_name.get((source.schema, column.name), ())
        if not found and len(owners) == 1 and owners[0] is not source:
            found = owners[0], column.name
        if not found or found == (source, column.name):
            return None
        target, key_name = found
        key = target.column(key_name)
        return found if key and _comparable(column, key) else None

    def _by_name(self, source: Relation, name: Words) -> tuple[Relation, str] | None:
        """`ship_date_key` may point to a table of ship dates, or else of dates."""
        if len(name) < 2 or name[-1] not in _KEY_SUFFIXES or name[:-1] == subject_of(source.name):
            return None
        for start in range(len(name) - 1):
            for candidates in self._candidates(source, name[start:-1]):
                keyed = []
                for table in candidates:
                    key = _key_column(table, name[start:])
                    if key and not _is_another_systems(name[:start], table):
                        keyed.append((table, key))
                if keyed:
                    return _likeliest(source, keyed)
        return None

    def _candidates(self, source: Relation, subject: Words) -> list[Sequence[Relation]]:
        """The surest first: those of that name beside it, those with a prefix such as an application's, any others."""
        beside = self._by_subject.get((source.schema, subject), ())
        prefixed = self._by_end_of_subject.get((source.schema, subject), ())[:_MOST_PREFIXED]
        prefixed = [table for table in prefixed if _may_be_only_a_prefix(source, table, subject)]
        # A table that declares keys would have declared one that leaves its schema.
        anywhere = () if source.references else self._by_subject.get(("", subject), ())
        return [found for found in (beside, prefixed, anywhere) if len(found) <= _MOST_CANDIDATES]


def _identifies_one_of(column: str, things: Collection[str]) -> bool:
    thing = identified_by(column)
    return thing is not None and len(thing) > 0 and thing[-1] in things


def _one_ends_the_other(one: Words, other: Words) -> bool:
    length = min(len(one), len(other))
    return length > 0 and one[-length:] == other[-length:]


def _words_of_key(column: str) -> Words:
    """Splits `customerid` too, which has nothing between its words."""
    name = words.split(column)
    is_run_together = len(name) == 1 and len(name[0]) > 4 and name[0].endswith("id")
    return (*words.split(name[0][:-2]), "id") if is_run_together else name


def _is_another_systems(name: Words, table: Relation) -> bool:
    systems = _OTHER_SYSTEMS.intersection(name)
    return bool(systems.difference(words.split(table.schema), words.split(table.name)))


def _may_be_only_a_prefix(source: Relation, table: Relation, subject: Words) -> bool:
    """`shop_order` is a table of orders, but `order_status` is none of a user's statuses."""
    shares_it = subject_of(table.name)[:1] == subject_of(source.name)[:1]
    has_the_column = any(identified_by(column.name) == subject for column in table.columns[:2])
    return shares_it or has_the_column


def _key_column(table: Relation, name: Words) -> str | None:
    named = {_words_of_key(column.name): column.name for column in table.columns}
    key = named.get(name) or named.get(name[-1:])
    if not key and name[-1] in _PLAIN_KEY_SUFFIXES and len(table.primary_key) == 1:
        return table.primary_key[0]
    return key


def _likeliest(source: Relation, keyed: Sequence[tuple[Relation, str]]) -> tuple[Relation, str] | None:
    """The one in the source's own layer, else a finished table. None if two are as likely."""

    def likeness(table: Relation) -> tuple[object, ...]:
        ours, theirs = words.split(source.name), words.split(table.name)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
        is_finished = _LAYERS.isdisjoint(theirs[:1]) and table.schema not in _LAYERS
        return shared, is_finished, table.relkind != "v", -len(theirs)

    best, *others = sorted(keyed, key=lambda pair: likeness(pair[0]), reverse=True)
    return None if others and likeness(others[0][0]) == likeness(best[0]) else best


def _with_the_rest_of_the_key(source: Relation, column: str, target: Relation, key: str) -> ForeignKey:
    """Where ids are unique only within a tenant, the tenant's column is part of the join."""
    rest = [name for name in target.primary_key if name != key] if key in target.primary_key else []
    if target.is_unique([key]) or column in rest or not all(map(source.column, rest)):
        rest = []
    if not rest and not target.is_unique([key]):
        rest = [name for name in shared_tenants(source, target, _SURE_TENANTS) if name not in (column, key)]
    return ForeignKey(source, (*rest, column), target, (*rest, key), None)


def _comparable(one: TableColumn, other: TableColumn) -> bool:
    return one.type == other.type or any(family.match(one.type) and family.match(other.type) for family in _FAMILIES)
