"""Makes a statement's frames, each after those that it reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sqlglot import exp

from sql_helper.answers.tree.model import Frame, Ref, ResultColumn, Source, With
from sql_helper.answers.tree.nodes import QUERIES, STATEMENTS, Node, function_name, is_set_returning, uncast, within
from sql_helper.answers.tree.text import SqlText, parse
from sql_helper.caching import cached
from sql_helper.catalog.tables import Table

if TYPE_CHECKING:
    from sql_helper.answers.tree.query import TracedQuery

_parse_definition = cached(most=64)(parse)


@dataclass(frozen=True)
class _Rows:
    """What a subquery, a CTE or a view gives."""

    frame: Frame | None = None
    names: Sequence[str] = ()
    has_unknown_columns: bool = True
    is_distinct: bool = False


@dataclass(frozen=True)
class _Scope:
    text: SqlText
    ctes: Mapping[str, _Rows]
    withs: Sequence[With] = ()
    outer: Frame | None = None
    view: Table | None = None


class Builder:
    def __init__(self, query: TracedQuery) -> None:
        self._query = query
        self._views: dict[Table, _Rows] = {}
        self.frames: list[Frame] = []
        self.unparsed_views: list[Table] = []

    def build(self, text: SqlText) -> Frame | None:
        """Gives the outermost frame, if there is just one."""
        rows = self._rows(text.tree, _Scope(text, {}))
        _use_all(rows)
        return rows.frame

    def _rows(self, node: Node, scope: _Scope) -> _Rows:
        self._query.deadline.check()
        scope = self._with_ctes(node, scope)
        if isinstance(node, exp.Subquery | exp.Paren):
            return self._rows(node.this, scope)
        if isinstance(node, STATEMENTS):
            frame = self._frame(node, scope)
            has_unknown_columns = _has_star(node) and any(source.has_unknown_columns for source in frame.sources)
            return _Rows(frame, [output.name for output in frame.outputs], has_unknown_columns)
        parts = [self._rows(part, scope) for part in _queries_in(node)]
        for part in parts:
            _use_all(part)
        if isinstance(node, exp.SetOperation):
            return replace(parts[0], frame=None, is_distinct=bool(node.args.get("distinct")))
        return _Rows()

    def _with_ctes(self, node: Node, scope: _Scope) -> _Scope:
        clause = node.args.get("with_")
        if not clause:
            return scope
        ctes = dict(scope.ctes)
        total = len(clause.expressions)
        if clause.recursive:
            ctes |= {cte.alias: _Rows(names=cte.alias_column_names) for cte in clause.expressions}
        for number, cte in enumerate(clause.expressions):
            withs = [*scope.withs, With(clause, total if clause.recursive else number)]
            rows = self._rows(cte.this, replace(scope, ctes=ctes, withs=withs))
            ctes[cte.alias] = replace(rows, names=_renamed(rows.names, cte.alias_column_names))
        return replace(scope, ctes=ctes, withs=[*scope.withs, With(clause, total)])

    def _frame(self, node: Node, scope: _Scope) -> Frame:
        frame = Frame(self._query, scope.text, node, scope.outer, scope.withs, scope.view)
        targets = [] if isinstance(node, exp.Select) else [node.this, *(node.args.get("using") or [])]
        listed = [node.args["from_"].this] if node.args.get("from_") else []
        for item in [*targets, *listed]:
            self._add_item(frame, item, None, scope)
        for join in node.args.get("joins") or []:
            self._add_item(frame, join.this, join, scope)
        if isinstance(node, exp.Select):
            _add_outputs(frame)
        self.frames.append(frame)
        self._add_subqueries(frame, replace(scope, outer=frame))
        return frame

    def _add_subqueries(self, frame: Frame, scope: _Scope) -> None:
        in_from = {id(_body_of(source.node)) for source in frame.sources}
        for node in frame.nodes:
            if isinstance(node, QUERIES) and node is not frame.node and id(node) not in in_from:
                before = len(self.frames)
                _use_all(self._rows(node, scope))
                frame.subqueries += (inner for inner in self.frames[before:] if inner.outer is frame)

    def _add_item(self, frame: Frame, node: Node, join: exp.Join | None, scope: _Scope) -> None:
        earlier = list(frame.sources)
        if isinstance(node, exp.Subquery) and not node.alias and not isinstance(_body_of(node), QUERIES):
            self._add_item(frame, node.this, join, scope)  # brackets around a join
        else:
            frame.sources.append(self._source(frame, node, join, scope))
        for nested in node.args.get("joins") or []:
            self._add_item(frame, nested.this, nested, scope)
        if join:
            _apply_join(frame, join, earlier, frame.sources[len(earlier) :])

    def _source(self, frame: Frame, node: Node, join: exp.Join | None, scope: _Scope) -> Source:
        source = Source(frame, node.alias, node, join)
        body = _body_of(node)
        if isinstance(body, exp.Table) and isinstance(body.this, exp.Identifier) and body is node:
            source.alias = node.alias_or_name
            is_cte = not body.db and body.name in scope.ctes
            source.table = None if is_cte else self._query.table(body.db, body.name)
            rows = scope.ctes[body.name] if is_cte else self._rows_of_table(source.table)
        elif isinstance(body, QUERIES):
            sees_its_neighbours = isinstance(node, exp.Lateral)
            rows = self._rows(node.this, replace(scope, outer=frame) if sees_its_neighbours else scope)
        elif isinstance(body, exp.Values) or body.args.get("rows_from"):
            rows = _Rows()
        else:
            source.function = body.this if isinstance(body, exp.Table) else body
            source.alias = source.alias or function_name(source.function)
            rows = _rows_of_function(source)
        _add_columns(source, rows)
        return source

    def _rows_of_table(self, table: Table | None) -> _Rows:
        if not table:
            return _Rows()
        rows = _Rows(names=[column.name for column in table.columns], has_unknown_columns=False)
        if table.definition and table not in self._views:
            self._views[table] = rows  # views can be made to read each other
            self._views[table] = replace(self._rows_of_view(table), names=rows.names, has_unknown_columns=False)
        return self._views.get(table, rows)

    def _rows_of_view(self, view: Table) -> _Rows:
        sql = (view.definition or "").removesuffix(";")
        tree = _parse_definition(sql)
        if tree is None:
            self.unparsed_views.append(view)
            return _Rows()
        return self._rows(tree, _Scope(SqlText(sql, tree, self._query.deadline), {}, view=view))


def _queries_in(node: Node) -> list[Node]:
    """The branches of a chain of unions, or the queries in something like an INSERT."""

    def is_part(part: Node) -> bool:
        is_branching = isinstance(part, exp.SetOperation) and not part.args.get("with_")
        return part is not node and isinstance(part, QUERIES) and not is_branching

    # The UPDATE of a MERGE's WHEN is no statement of its own.
    parts = node.walk(bfs=False, prune=lambda part: is_part(part) or isinstance(part, exp.With | exp.When))
    return list(filter(is_part, parts))


def _body_of(node: Node) -> Node:
    while isinstance(node, exp.Subquery | exp.Lateral | exp.Paren):
        node = node.this
    return node


def _has_star(statement: Node) -> bool:
    return any(item.is_star for item in statement.expressions)


def _renamed(names: Sequence[str], new_names: Sequence[str]) -> list[str]:
    return [*new_names, *names[len(new_names) :]]


def _use_all(rows: _Rows) -> None:
    if rows.frame:
        for output in rows.frame.outputs:
            output.is_used = True


def _rows_of_function(source: Source) -> _Rows:
    assert source.function
    name = function_name(source.function)
    if not is_set_returning(source.function):
        return _Rows()
    if "_each" in name:
        return _Rows(names=["key", "value"], has_unknown_columns=False)
    ordinality = source.function.args.get("offset")
    numbered = [ordinality.name] if isinstance(ordinality, exp.Identifier) else []
    default_names = [source.alias, "value"] if "_elements" in name else [source.alias]
    values = source.node.alias_column_names or default_names
    return _Rows(names=[*values, *numbered], has_unknown_columns=False)


def _add_columns(source: Source, rows: _Rows) -> None:
    new_names = source.node.alias_column_names
    if source.table and new_names:
        source.table = None  # what is known of it is under the old names
    inner = source.inner = rows.frame
    source.has_unknown_columns = rows.has_unknown_columns and not (new_names and isinstance(source.node, exp.Values))
    source.is_distinct = rows.is_distinct
    outputs = inner.outputs if inner else []
    for place, name in enumerate(_renamed(rows.names, new_names)):
        source.add_column(name, outputs[place] if place < len(outputs) else None)
    if not inner:
        source.whole_table = source.table
    elif len(inner.sources) == 1 and inner.keeps_its_rows and not inner.where:
        source.whole_table = inner.sources[0].whole_table


def _apply_join(frame: Frame, join: exp.Join, earlier: Sequence[Source], added: Sequence[Source]) -> None:
    optional = {"LEFT": added, "RIGHT": earlier, "FULL": [*earlier, *added]}
    for source in optional.get(join.side, ()):
        source.is_optional = True
    names = [item.name for item in join.args.get("using") or []]
    if join.method == "NATURAL":
        names = [name for source in added for name in source.columns]
    for name in names:
        left, right = (_column_named(name, side, must_exist=join.method != "NATURAL") for side in (earlier, added))
        if left and right:
            frame.merged.append((left, right))


def _column_named(name: str, sources: Sequence[Source], *, must_exist: bool) -> Ref | None:
    known = next((source.columns[name] for source in sources if name in source.columns), None)
    unknown = [source for source in sources if source.has_unknown_columns]
    if must_exist and not known and len(unknown) == 1:
        return unknown[0].add_column(name)
    return known


def _add_outputs(frame: Frame) -> None:
    listed = list(frame.sources)
    for item in frame.node.expressions:
        if item.is_star and not isinstance(item, exp.Subquery):
            frame.outputs += (ResultColumn(ref.name, ref) for ref in _starred(frame, listed, item.text("table")))
            continue
        frame.outputs.append(ResultColumn(_name_of(item), item.unalias()))
        for call in filter(is_set_returning, within(item)):
            source = Source(frame, function_name(call), call, None, function=call)
            frame.sources.append(source)
            frame.stand_for(call, source.add_column("?element"))


def _starred(frame: Frame, sources: Sequence[Source], alias: str) -> list[Ref]:
    refs = [ref for source in sources if alias in ("", source.alias) for ref in source.columns.values()]
    if alias or not frame.merged:
        return refs
    # The columns of USING come first, and once.
    repeats = {right for _, right in frame.merged}
    return [ref for ref in dict.fromkeys([*(left for left, _ in frame.merged), *refs]) if ref not in repeats]


def _name_of(item: Node) -> str:
    if isinstance(item, exp.Alias):
        return item.alias
    value = uncast(item)
    while isinstance(value, exp.Filter | exp.Window):
        value = value.this
    return value.name if isinstance(value, exp.Column) else function_name(value)
