"""Follows hidden columns to everything that could show their values. What is in doubt counts as showing them."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sql_helper.features.role.catalog import Catalog, CatalogFunction, CatalogRelation, ColumnOf

# The type of a whole row of a join, which has every column of its tables.
_RECORD = 2249


@dataclass
class Exposure:
    """Each entry has its reason, which is empty for a column that a pattern named."""

    columns: dict[ColumnOf, str] = field(default_factory=dict)
    views: dict[CatalogRelation, str] = field(default_factory=dict)
    functions: dict[CatalogFunction, str] = field(default_factory=dict)

    def visible(self, relation: CatalogRelation) -> list[str]:
        if relation in self.views:
            return []
        return [name for name in relation.columns if ColumnOf(relation, name) not in self.columns]


def trace(catalog: Catalog, named: Iterable[ColumnOf]) -> Exposure:
    exposure = Exposure(_with_copies(catalog, named))
    if not exposure.columns:
        return exposure
    bodies = {function: _words(function.body) for function in catalog.functions}
    views = [relation for relation in catalog.relations if relation.kind in "vm"]
    for function in catalog.functions:
        if function.is_opaque or "execute" in bodies[function]:
            exposure.functions[function] = "can run any query"
    tables = dict.fromkeys(column.relation for column in exposure.columns)
    sources: deque[CatalogRelation | CatalogFunction] = deque([*tables, *catalog.statistics, *exposure.functions])
    while sources:
        source = sources.popleft()
        for view, reason in _readers(source, views, exposure):
            if view not in exposure.views:
                exposure.views[view] = reason
                sources.append(view)
        # PostgreSQL does not record what a body uses, so any mention of the name counts.
        name = _words(source.name)
        for function, body in bodies.items():
            is_called = isinstance(source, CatalogFunction) and source.oid in function.calls
            is_mentioned = bool(body) and name <= body
            if (is_called or is_mentioned) and function not in exposure.functions:
                exposure.functions[function] = f"uses {source}"
                sources.append(function)
    return exposure


def _with_copies(catalog: Catalog, named: Iterable[ColumnOf]) -> dict[ColumnOf, str]:
    copies = defaultdict(list)
    for copy in catalog.copies:
        copies[copy.source].append(copy)
    hidden = dict.fromkeys(named, "")
    waiting = deque(hidden)
    while waiting:
        for source, target, how in copies[waiting.popleft()]:
            if target not in hidden:
                hidden[target] = f"{how} {source}"
                waiting.append(target)
    return hidden


def _readers(
    source: CatalogRelation | CatalogFunction, views: list[CatalogRelation], exposure: Exposure
) -> Iterator[tuple[CatalogRelation, str]]:
    if isinstance(source, CatalogFunction):
        reason = f"calls {source}, which {exposure.functions[source]}"
        yield from ((view, reason) for view in views if source.oid in view.calls)
        return
    for view in views:
        if source.oid not in view.reads:
            continue
        used = (ColumnOf(source, name) for oid, name in view.reads_columns if oid == source.oid)
        hidden = [str(column) for column in used if column in exposure.columns]
        if hidden:
            yield view, f"reads {', '.join(hidden)}"
        elif source in exposure.views or source.schema == "pg_catalog":
            yield view, f"reads {source}"
        elif source.row_type in view.whole_rows or _RECORD in view.whole_rows:
            yield view, f"may read whole rows of {source}"


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))
