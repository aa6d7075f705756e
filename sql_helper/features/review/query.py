"""A parsed statement, with each column traced to the real one behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp, parse_one
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import Scope, traverse_scope

from sql_helper.catalog.model import Relation, TableColumn
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.sql.quote import identifier
from sql_helper.text.wording import one_line

_FRAMES = exp.Select, exp.Update, exp.Delete
_WHOLE_FIX_BYTES = 700

Node = exp.Expr


@dataclass(eq=False)
class Source:
    """One item of a FROM list: a real relation, a subquery or CTE, or something opaque such as a function."""

    alias: str
    node: Node
    join: exp.Join | None
    relation: Relation | None = None
    inner: Frame | None = None
    outputs: Mapping[str, Node | Ref | None] = field(default_factory=dict)
    optional: bool = False
    """An outer join may fill it with NULLs."""

    def __str__(self) -> str:
        return str(self.relation or self.alias)


class Ref(NamedTuple):
    source: Source
    name: str

    @property
    def inside(self) -> Ref | None:
        """The column of a subquery that this one merely passes on."""
        value = self.source.outputs.get(self.name)
        if value is None or isinstance(value, Ref):
            return value
        return self.source.inner.ref(value) if self.source.inner else None

    def chain(self) -> Iterator[Ref]:
        yield self
        yield from self.inside.chain() if self.inside else ()

    @property
    def origin(self) -> tuple[Relation, TableColumn] | None:
        *_, last = self.chain()
        relation = last.source.relation
        return (relation, column) if relation and (column := relation.column(last.name)) else None

    def node(self) -> exp.Column:
        return exp.column(name_node(self.name), name_node(self.source.alias))


class Frame:
    """One SELECT, UPDATE or DELETE, without its subqueries."""

    def __init__(self, query: QueryTree, node: Node) -> None:
        self.query, self.node = query, node
        self.sources: list[Source] = []
        self.merged: list[tuple[Ref, Ref]] = []
        """Pairs that USING and NATURAL make equal."""

    def ref(self, node: Node | None) -> Ref | None:
        """The source column, if `node` is just a column."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if not isinstance(node, exp.Column):
            return None
        frame: Frame | None = self.query.frame_of(node) or self
        while frame:
            for source in frame.sources:
                if source.alias == node.table or (not node.table and node.name in source.outputs):
                    return Ref(source, node.name)
            frame = self.query.frame_of(frame.node)
        return None

    def sources_in(self, node: Node) -> set[Source]:
        refs = (self.ref(column) for column in node.find_all(exp.Column))
        return {ref.source for ref in refs if ref and ref.source in self.sources}

    def own(self, *kinds: type[Node]) -> Iterator[Node]:
        for node in self.node.walk(prune=lambda inner: inner is not self.node and isinstance(inner, _FRAMES)):
            if isinstance(node, kinds):
                yield node

    @property
    def where(self) -> list[Node]:
        clause = self.node.args.get("where")
        return conjuncts(clause.this) if clause else []

    @property
    def is_presorted(self) -> bool:
        return any(source.inner and source.inner.node.args.get("order") for source in self.sources)

    @cached_property
    def conditions(self) -> list[Node]:
        ons = (source.join.args.get("on") for source in self.sources if source.join)
        return [*self.where, *(part for on in ons if on for part in conjuncts(on))]

    @cached_property
    def equal_columns(self) -> list[tuple[Ref, Ref]]:
        pairs = ((self.ref(c.this), self.ref(c.expression)) for c in self.conditions if isinstance(c, exp.EQ))
        return [*self.merged, *((a, b) for a, b in pairs if a and b and a.source is not b.source)]

    @cached_property
    def outputs(self) -> dict[str, Node | Ref]:
        outputs: dict[str, Node | Ref] = {}
        for item in self.node.expressions if isinstance(self.node, exp.Select) else ():
            if not item.is_star or isinstance(item, exp.Subquery):
                outputs[item.output_name or f"?{len(outputs)}"] = item.unalias()
                continue
            for source in self.sources:
                if item.text("table") in ("", source.alias):
                    outputs |= {name: Ref(source, name) for name in source.outputs if name not in outputs}
        return outputs

    def resolved(self, node: Node) -> Node:
        """What an item of GROUP BY or ORDER BY stands for, as it may be a position or an alias."""
        items = self.node.expressions
        if node.is_int and 1 <= int(node.name) <= len(items):
            return items[int(node.name) - 1].unalias()  # type: ignore[no-any-return]
        if isinstance(node, exp.Column) and not self.ref(node):
            return next((item.unalias() for item in items if item.alias == node.name), node)
        return node


class QueryTree:
    def __init__(self, sql: str, snapshot: Snapshot) -> None:
        """Raises one of sqlglot's errors if it cannot parse the statement."""
        self.tree = normalize_identifiers(parse_one(sql, read="postgres"), dialect="postgres")
        self.snapshot = snapshot
        self.common_values: dict[Relation, Mapping[str, Sequence[str]]] = {}
        self._frames: dict[int, Frame] = {}
        self._ctes = {
            id(table): source.expression
            for scope in traverse_scope(self.tree)
            for table in scope.tables
            if not table.db and isinstance(source := scope.cte_sources.get(table.name), Scope)
        }
        self.frames = [self._frame(node) for node in self.tree.find_all(*_FRAMES) if not node.find_ancestor(exp.When)]

    @property
    def relations(self) -> list[Relation]:
        return list(dict.fromkeys(s.relation for frame in self.frames for s in frame.sources if s.relation))

    def frame_of(self, node: Node) -> Frame | None:
        around = node.find_ancestor(*_FRAMES)
        return self._frames.get(id(around)) if around else None

    def frame_for(self, node: Node | None) -> Frame | None:
        while isinstance(node, exp.Subquery | exp.Paren | exp.Lateral):
            node = node.this
        return self._frame(node) if isinstance(node, exp.Select) else None

    def rewritten(self, node: Node, change: Callable[[Node], Node]) -> str:
        """The statement with `node` changed, or just the change if the statement is long. `change` gets a copy."""
        copy = self.tree.copy()
        twin = next(theirs for ours, theirs in zip(self.tree.walk(), copy.walk(), strict=True) if ours is node)
        changed = change(twin.copy())
        twin.replace(changed)
        whole = (changed if twin is copy else copy).sql("postgres", comments=False)
        if len(whole) <= _WHOLE_FIX_BYTES or node is self.tree:
            return whole
        return f"in place of {text(node)}, write {changed.sql('postgres', comments=False)}"

    def _frame(self, node: Node) -> Frame:
        if id(node) not in self._frames:
            frame = self._frames[id(node)] = Frame(self, node)
            first = [] if isinstance(node, exp.Select) else [node.this, *(node.args.get("using") or [])]
            for item in [*first, *([node.args["from_"].this] if node.args.get("from_") else [])]:
                self._add(frame, item, None)
            for join in node.args.get("joins") or []:
                self._add(frame, join.this, join)
        return self._frames[id(node)]

    def _add(self, frame: Frame, node: Node, join: exp.Join | None) -> None:
        earlier = list(frame.sources)
        if isinstance(node, exp.Subquery) and not node.alias and not isinstance(node.unnest(), exp.Select):
            self._add(frame, node.this, join)  # brackets around a join
        elif node:
            frame.sources.append(self._source(node, join))
        for nested in (node.args.get("joins") or []) if node else []:
            self._add(frame, nested.this, nested)
        added = frame.sources[len(earlier) :]
        if join:
            for source in (added if join.side in ("LEFT", "FULL") else []) + (
                earlier if join.side in ("RIGHT", "FULL") else []
            ):
                source.optional = True
            natural = [name for source in added for name in source.outputs] if join.method == "NATURAL" else []
            for name in [item.name for item in join.args.get("using") or []] + natural:
                sides = [next((s for s in side if name in s.outputs), None) for side in (earlier, added)]
                if sides[0] and sides[1]:
                    frame.merged.append((Ref(sides[0], name), Ref(sides[1], name)))

    def _source(self, node: Node, join: exp.Join | None) -> Source:
        source, renamed = Source(node.alias_or_name, node, join), node.alias_column_names
        if body := self._ctes.get(id(node)):
            cte = body.find_ancestor(exp.CTE)
            renamed = renamed or (cte.alias_column_names if cte else [])
            # A CTE that is a union, as every recursive one is, has no single frame.
            source.inner = self.frame_for(body) if cte and cte.this.unnest() is body else None
        elif isinstance(node, exp.Table):
            is_cte = not node.db and any(cte.alias == node.name for cte in self.tree.find_all(exp.CTE))
            source.relation = None if is_cte or renamed else self.snapshot.lookup(node.db or None, node.name)
        else:
            source.inner = self.frame_for(node)
        if source.relation:
            source.outputs = dict.fromkeys(column.name for column in source.relation.columns)
        elif source.inner:
            outputs = source.inner.outputs
            source.outputs = dict(zip([*renamed, *list(outputs)[len(renamed) :]], outputs.values(), strict=False))
        else:
            source.outputs = dict.fromkeys(renamed)
        return source


def conjuncts(condition: Node) -> list[Node]:
    condition = condition.unnest() if isinstance(condition, exp.Paren) else condition
    if isinstance(condition, exp.And):
        return [part for operand in condition.flatten() for part in conjuncts(operand)]
    return [condition]


def bare(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def string_value(node: Node) -> str | None:
    node = bare(node)
    return node.name if node.is_string or isinstance(node, exp.ByteString) else None  # the second is E'…'


def name_node(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=identifier(name) != name)


def text(node: Node) -> str:
    return one_line(node.sql("postgres", comments=False), 200)
