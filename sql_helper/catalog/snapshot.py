"""Everything that one role can see of the schema, held in memory."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from sql_helper.catalog.guesses import guess_keys
from sql_helper.catalog.model import ForeignKey, Function, Relation, TableColumn, short_type
from sql_helper.text import private

T = TypeVar("T")
Rows = Sequence[Any]


class Snapshot:
    def __init__(
        self, relations: Rows, comments: Rows, keys: Rows, functions: Rows, enums: Rows, view_inputs: Rows
    ) -> None:
        self._derived: dict[object, object] = {}
        self.by_oid: dict[int, Relation] = {}
        self.by_lower_name: dict[str, list[Relation]] = defaultdict(list)
        self.functions = sorted(Function(*row) for row in functions if row[4] is not None)
        self.enums: dict[str, list[str]] = dict(enums)
        self._add_keys(keys, self._add_relations(relations, comments))
        self._add_view_inputs(view_inputs)
        self.listed = sorted(
            (relation for relation in self.by_oid.values() if not relation.internal and not relation.parent),
            key=lambda relation: (not relation.on_search_path, relation.schema, relation.name),
        )
        """Without internals, and with partitions and inheritance children folded into their parents."""
        self.schemas = {relation.schema: False for relation in self.by_oid.values()}
        """Whether each has anything listed."""
        self.schemas.update((relation.schema, True) for relation in self.listed)
        for guess in list(guess_keys(self.listed)):
            _link(guess)

    def derived(self, build: Callable[["Snapshot"], T]) -> T:
        """What `build` makes of it, such as an index to search. That is made once, and lasts as long as this does."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast(T, self._derived[build])

    def in_schema(self, schema: str) -> list[Relation]:
        """Internals too, if the schema holds nothing else."""
        members = [relation for relation in self.by_oid.values() if relation.schema == schema]
        members = [relation for relation in members if not relation.parent or relation.root.schema != schema]
        own = [relation for relation in members if not relation.internal]
        return sorted(own or members, key=lambda relation: relation.name)

    def lookup(self, schema: str | None, name: str) -> Relation | None:
        """As PostgreSQL would."""
        for relation in self.by_lower_name.get(name.lower(), ()):
            is_in_reach = relation.schema == schema if schema else relation.on_search_path
            if relation.name == name and is_in_reach:
                return relation
        return None

    def named(self, parts: Sequence[str]) -> Relation | None:
        """`parts` are those of a dotted name."""
        schema = parts[-2] if len(parts) > 1 else None
        return self.lookup(schema, parts[-1])

    def _add_relations(self, relations: Rows, comments: Rows) -> dict[int, dict[int, str]]:
        """Gives each relation's column names by number."""
        notes = {(oid, number): text for oid, number, text in comments}
        shared: dict[tuple[Any, ...], TableColumn] = {}
        names: dict[int, dict[int, str]] = {}
        for oid, schema, name, relkind, on_search_path, internal, _, described in relations:
            columns = []
            names[oid] = {}
            for number, column_name, type_name, not_null in json.loads(described or "[]"):
                comment = notes.get((oid, number))
                key = column_name, type_name, not_null, comment
                if key not in shared:  # large schemas repeat their columns
                    shared[key] = TableColumn(column_name, short_type(type_name), not_null, comment)
                columns.append(shared[key])
                names[oid][number] = shared[key].name
            relation = Relation(oid, schema, name, relkind, on_search_path, internal, columns, notes.get((oid, 0)))
            self.by_oid[oid] = relation
            self.by_lower_name[name.lower()].append(relation)
        for row in relations:
            parent = self.by_oid.get(row["inhparent"])
            if parent:
                self.by_oid[row["oid"]].parent = parent
                parent.children.append(self.by_oid[row["oid"]])
        return names

    def _add_view_inputs(self, view_inputs: Rows) -> None:
        """The views come oldest first, and so nearly always after those that they read."""
        secrets: dict[int, frozenset[str]] = {}
        personal: dict[int, frozenset[str]] = {}
        for oid, columns, sources in view_inputs:
            inputs = json.loads(sources)
            secrets[oid] = private.made_of(columns, _marked(inputs, secrets, private.is_secret))
            personal[oid] = private.made_of(columns, _marked(inputs, personal, private.is_personal))
            view = self.by_oid.get(oid)
            if view:
                view.renamed_secrets = secrets[oid]
                view.renamed_personal = personal[oid]
                view.reads_hidden_columns = not all(self._is_readable(source, column) for source, _, column in inputs)

    def _is_readable(self, oid: int, column: str) -> bool:
        return oid in self.by_oid and self.by_oid[oid].column(column) is not None

    def _add_keys(self, keys: Rows, names: dict[int, dict[int, str]]) -> None:
        for oid, kind, numbers, target_oid, target_numbers, key_oid in keys:
            try:
                relation, columns = self.by_oid[oid], tuple(names[oid][number] for number in numbers)
                target_columns = tuple(names[target_oid][number] for number in target_numbers or ())
            except KeyError:
                continue  # the role may not read one of its columns
            if kind != "foreign":
                relation.unique_keys.append(columns)
                if kind == "primary":
                    relation.primary_key = columns
                continue
            for source in _sharing_keys_with(relation):
                _link(ForeignKey(source, columns, self.by_oid[target_oid], target_columns, key_oid))


def _sharing_keys_with(relation: Relation) -> list[Relation]:
    """A partitioned table and its partitions share their foreign keys, whichever declares them."""
    whole = relation.root if relation.root.relkind == "p" else relation
    parts = relation.family() if relation.relkind == "p" else [relation]
    return list(dict.fromkeys([whole, *parts]))


def _marked(
    inputs: Sequence[tuple[int, str, str]], in_views: dict[int, frozenset[str]], test: Callable[[str, str], bool]
) -> dict[str, bool]:
    """For the name of each column that a view reads, whether it passes the test, or was made of one that does."""
    marked: dict[str, bool] = defaultdict(bool)
    for oid, table, column in inputs:
        marked[column] |= column in in_views.get(oid, ()) or test(table, column)
    return marked


def _link(key: ForeignKey) -> None:
    source = key.source
    for known in source.references:
        if known.target is key.target and known.columns == key.columns and known.target_columns == key.target_columns:
            return
    source.references.append(key)
    is_a_partition = source.parent and source.root.relkind == "p"
    if not is_a_partition:
        key.target.referenced_by.append(key)
