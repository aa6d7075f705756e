"""The parts of a statement: frames, which read sources, which have columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from sql_helper.answers.tree.nodes import Node, bare, conjuncts, is_aggregate, within
from sql_helper.answers.tree.text import NotInText, SqlText, positions
from sql_helper.catalog.tables import Statistics, Table
from sql_helper.sql import quote
from sql_helper.sql.layout import Clauses, FromItem

if TYPE_CHECKING:
    from sql_helper.answers.tree.query import TracedQuery

_TYPES = exp.DataType.Type
# A cast to one of these keeps different ids different.
_ID_TYPES = {
    _TYPES.INT: "int",
    _TYPES.BIGINT: "bigint",
    _TYPES.TEXT: "text",
    _TYPES.VARCHAR: "varchar",
    _TYPES.UUID: "uuid",
}
_CAST_TYPES = _ID_TYPES | {
    _TYPES.DATE: "date",
    _TYPES.TIMESTAMP: "timestamp",
    _TYPES.TIMESTAMPTZ: "timestamptz",
    _TYPES.JSONB: "jsonb",
    _TYPES.DECIMAL: "numeric",
}


@dataclass(eq=False)
class ResultColumn:
    """A column of a frame's result."""

    name: str
    value: Node | Ref
    """A Ref if a star stands for it."""
    is_used: bool = False


@dataclass(eq=False)
class Source:
    """One item of a FROM list: a table, a view, a subquery, a CTE or a function."""

    frame: Frame = field(repr=False)
    alias: str
    node: Node = field(repr=False)
    join: exp.Join | None = field(repr=False)
    table: Table | None = None
    inner: Frame | None = field(default=None, repr=False)
    """The frame that gives its rows, if it is one SELECT."""
    function: Node | None = field(default=None, repr=False)
    columns: dict[str, Ref] = field(default_factory=dict, repr=False)
    has_unknown_columns: bool = False
    is_distinct: bool = False
    """It is a UNION, or the like."""
    is_optional: bool = False
    """An outer join may fill it with NULLs."""
    whole_table: Table | None = None
    """The table that it has exactly the rows of."""

    def __str__(self) -> str:
        if self.table:
            is_twice = sum(source.table is self.table for source in self.frame.sources) > 1
            return f"{self.table} {quote.identifier(self.alias)}" if is_twice and self.node.alias else str(self.table)
        is_cte = isinstance(self.node, exp.Table) and not self.function
        return quote.identifier(self.node.name if is_cte else self.alias or "a subquery")

    @property
    def on(self) -> list[Node]:
        return conjuncts(self.join.args.get("on")) if self.join else []

    @property
    def item(self) -> FromItem:
        """Its place in the text."""
        items = self.frame.clauses.from_items
        listed = [source for source in self.frame.sources if not source.is_in_select_list]
        if len(items) != len(listed) or self not in listed:
            raise NotInText
        return items[listed.index(self)]

    @property
    def is_in_select_list(self) -> bool:
        """As in `SELECT id, unnest(tags)`, which adds rows as a join does."""
        return self.function is self.node and not isinstance(self.node.parent, exp.From | exp.Join)

    @property
    def parents(self) -> list[Source]:
        """The sources for each of whose rows it is run anew, as a LATERAL subquery or an unnest is."""
        refs: Sequence[Ref | None] = []
        if self.function:
            refs = self.frame.refs_in(self.function)
        elif self.inner:
            refs = self.inner.outer_refs
        sources = dict.fromkeys(ref.source for ref in refs if ref)
        return [source for source in sources if source.frame is self.frame and source is not self]

    def add_column(self, name: str, output: ResultColumn | None = None) -> Ref:
        return self.columns.setdefault(name, Ref(self, name, output))


class Ref:
    """A column of a source. There is one object for each, and what lies behind it is worked out once."""

    def __init__(self, source: Source, name: str, output: ResultColumn | None) -> None:
        self.source = source
        self.name = name
        self.output = output
        self.inside: Ref | None = source.inner.passed_on(output.value) if source.inner and output else None
        """The column that this one merely passes on."""
        self.base: Ref = self.inside.base if self.inside else self
        self.named: Ref | None = self if source.table else self.inside and self.inside.named
        """The outermost along the way that belongs to a table or a view."""
        self._nulled_inside: Source | None = self.inside.nulled_by if self.inside else None
        self.type: str = self._find_type()

    def __str__(self) -> str:
        """As the frame's SQL can name it."""
        return quote.dotted(filter(None, [self.source.alias, self.name]))

    @property
    def title(self) -> str:
        """As a reader would know it."""
        ref = self.named or self
        return f"{ref.source.table or ref.source}.{quote.identifier(ref.name)}"

    @property
    def nulled_by(self) -> Source | None:
        """The source whose outer join may make it NULL."""
        return self.source if self.source.is_optional else self._nulled_inside

    @property
    def table(self) -> Table | None:
        """The one that stores it."""
        return self.base.source.table if self.base.source.inner is None else None

    @property
    def statistics(self) -> Statistics | None:
        return self.table.statistics.get(self.base.name) if self.table else None

    @property
    def expression(self) -> Node | None:
        """What computes it, in the frame `base.source.inner`."""
        value = self.base.output.value if self.base.output else None
        return bare(value) if isinstance(value, exp.Expr) else None

    def chain(self) -> Iterator[Ref]:
        ref: Ref | None = self
        while ref:
            yield ref
            ref = ref.inside

    def _find_type(self) -> str:
        column = self.source.table.column(self.name) if self.source.table else None
        if column:
            return column.type
        value = self.output.value if self.output else None
        if isinstance(value, exp.Cast):
            return _CAST_TYPES.get(value.to.this, "")
        return self.inside.type if self.inside else ""


class With(NamedTuple):
    """A WITH clause, and how many of its CTEs can be seen from some place."""

    node: exp.With
    visible: int


class Frame:
    """One SELECT, UPDATE or DELETE, without its subqueries."""

    def __init__(
        self,
        query: TracedQuery,
        text: SqlText,
        node: Node,
        outer: Frame | None,
        withs: Sequence[With],
        view: Table | None,
    ) -> None:
        self.query = query
        self.text = text
        self.node = node
        self.outer = outer
        """The nearest frame whose columns it can name."""
        self.withs = withs
        self.view = view
        """The one whose definition it is part of."""
        self.sources: list[Source] = []
        self.merged: list[tuple[Ref, Ref]] = []
        """Pairs that USING and NATURAL make equal."""
        self.outputs: list[ResultColumn] = []
        self.subqueries: list[Frame] = []
        """Those in its expressions."""
        self.nodes = list(within(node))
        self.used_nodes = self.nodes
        """Without those that compute a column which nobody reads."""
        self._refs: dict[int, Ref | None] = {}

    def own(self, *kinds: type[Node]) -> list[Node]:
        return [node for node in self.used_nodes if isinstance(node, kinds)]

    def ref(self, node: Node | None) -> Ref | None:
        """The source's column, if `node` is just a column."""
        node = bare(node) if node else None
        if node is None:
            return None
        if id(node) not in self._refs and isinstance(node, exp.Column):
            self._refs[id(node)] = self._resolve(node)
        return self._refs.get(id(node))

    def stand_for(self, node: Node, ref: Ref) -> None:
        self._refs[id(node)] = ref

    def passed_on(self, value: Node | Ref) -> Ref | None:
        """The column that has this value, or would but for a cast such as `id::text`."""
        if isinstance(value, Ref):
            return value
        value = bare(value)
        while isinstance(value, exp.Cast) and value.to.this in _ID_TYPES:
            value = bare(value.this)
        return self.ref(value)

    def refs_in(self, node: Node) -> list[Ref | None]:
        """None stands for a column that cannot be traced. Those in subqueries count if they are not their own."""
        refs = [self.ref(part) for part in within(node) if isinstance(part, exp.Column) or id(part) in self._refs]
        if node.find(exp.Select):
            inside = {id(select) for select in node.find_all(exp.Select)}
            refs += (ref for frame in self.subqueries if id(frame.node) in inside for ref in frame.outer_refs)
        return refs

    def sources_in(self, node: Node) -> set[Source]:
        return {ref.source for ref in self.refs_in(node) if ref and ref.source.frame is self}

    @cached_property
    def outer_refs(self) -> list[Ref]:
        """The columns of other frames that it and its subqueries name."""
        refs = [self.ref(node) for node in self.nodes if isinstance(node, exp.Column)]
        laterals = [source.inner for source in self.sources if source.inner and source.inner.outer]
        refs += (ref for frame in (*self.subqueries, *laterals) for ref in frame.outer_refs)
        return [ref for ref in refs if ref and ref.source.frame is not self]

    @cached_property
    def where(self) -> list[Node]:
        clause = self.node.args.get("where")
        return conjuncts(clause.this) if clause else []

    @cached_property
    def conditions(self) -> list[Node]:
        return [*self.where, *(condition for source in self.sources for condition in source.on)]

    @cached_property
    def required(self) -> list[Node]:
        """The conditions that every row meets: those of an outer join's ON need not."""
        inner_joins = [source for source in self.sources if source.join and not source.join.side]
        return [*self.where, *(condition for source in inner_joins for condition in source.on)]

    @cached_property
    def equal_columns(self) -> list[tuple[Ref, Ref]]:
        """Of different sources, one of which may be an outer query's."""
        pairs = filter(None, map(self.equated, self.conditions))
        return [*self.merged, *pairs]

    def equated(self, condition: Node) -> tuple[Ref, Ref] | None:
        if not isinstance(condition, exp.EQ | exp.NullSafeEQ):
            return None
        one, other = self.passed_on(condition.this), self.passed_on(condition.expression)
        return (one, other) if one and other and one.source is not other.source else None

    def sql_of(self, value: Node | Ref) -> str:
        ref = value if isinstance(value, Ref) else self.ref(value)
        if ref and ref.source.is_in_select_list:
            return self.text.of(ref.source.node)
        if isinstance(value, Ref):
            return str(value)
        # A position, or a name in ORDER BY, may stand for a column, and would mean nothing in another clause.
        names_it = isinstance(value, exp.Column) and ref is not None and value.name == ref.name
        if ref and (not names_it or isinstance(value.parent, exp.Ordered)):
            return str(ref)
        return self.text.of(value)

    @cached_property
    def groups(self) -> list[Node]:
        clause = self.node.args.get("group")
        return [self.resolved(item) for item in clause.expressions] if clause else []

    @cached_property
    def aggregates(self) -> list[Node]:
        return list(filter(is_aggregate, self.nodes))

    @property
    def is_total(self) -> bool:
        return bool(self.aggregates) and not self.groups

    @property
    def is_presorted(self) -> bool:
        return any(source.inner and source.inner.node.args.get("order") for source in self.sources)

    @property
    def keeps_its_rows(self) -> bool:
        """It returns one row for each that its FROM and WHERE give."""
        changes_them = any(self.node.args.get(clause) for clause in ("group", "distinct", "limit", "offset"))
        return not changes_them and not self.aggregates

    @cached_property
    def clauses(self) -> Clauses:
        own = positions(self.nodes)
        if not own:
            raise NotInText
        return self.text.layout.clauses(own[0])

    def resolved(self, node: Node) -> Node:
        """What an item of GROUP BY or ORDER BY stands for, as it may be a position or an alias."""
        found = None
        if node.is_int and 1 <= int(node.name) <= len(self.outputs):
            found = self.outputs[int(node.name) - 1].value
        elif self._may_name_an_output(node):
            found = next((output.value for output in self.outputs if output.name == node.name), None)
        if isinstance(found, Ref):
            self.stand_for(node, found)
            return node
        return node if found is None else bare(found)

    def is_same(self, one: Node | Ref, other: Node | Ref) -> bool:
        first, second = (part if isinstance(part, Ref) else self.ref(part) or bare(part) for part in (one, other))
        return first == second

    def _may_name_an_output(self, node: Node) -> bool:
        """ORDER BY prefers the result's names, and GROUP BY those of the sources."""
        if not isinstance(node, exp.Column) or node.table:
            return False
        return isinstance(node.parent, exp.Ordered) or not self.ref(node)

    def _resolve(self, column: exp.Column) -> Ref | None:
        frame: Frame | None = self
        while frame and not column.is_star:
            sources = [source for source in frame.sources if column.table in ("", source.alias)]
            known = next((source for source in sources if column.name in source.columns), None)
            if known:
                return known.columns[column.name]
            if column.table and sources:
                is_open = sources[0].has_unknown_columns or sources[0].function
                return sources[0].add_column(column.name) if is_open else None
            if any(source.has_unknown_columns for source in sources):
                return None
            frame = frame.outer
        return None
