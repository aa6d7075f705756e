"""Writes the SQL for a look at the data, out of the caller's own text."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.keys import keys_of
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node, is_constant
from sql_helper.answers.tree.query import TracedQuery
from sql_helper.answers.tree.text import NotInText, position
from sql_helper.catalog.tables import Table
from sql_helper.sql import quote
from sql_helper.sql.layout import Span
from sql_helper.sql.splice import Edit


def if_any_row(frame: Frame, sql: str | None, fault: Fault, question: str, *, is_likely: bool = False) -> Found:
    """The fault, provided that `sql` gives a row. `is_likely` says that the keys or the statistics point to it too."""
    if is_likely and not frame.query.returned:
        return fault  # a review is about the query, and not only about today's rows
    first_row = f"{sql} LIMIT 1" if sql else None
    if_unseen = [fault] if is_likely else None
    return Suspicion(question, first_row, lambda rows: [fault] if rows else [], if_unseen)


def all_of(looks: Sequence[str | None]) -> str | None:
    """One that gives a row if each of them does."""
    if None in looks:
        return None
    return "SELECT 1 WHERE " + " AND ".join(f"EXISTS ({look})" for look in looks)


def together(conditions: Iterable[str]) -> str:
    return " AND ".join(f"({condition})" for condition in conditions)


def over_rows(
    frame: Frame,
    select: str = "1",
    *,
    where: Sequence[str] = (),
    groups: Sequence[str] = (),
    having: Sequence[str] = (),
    edits: Sequence[Edit] = (),
    without: Sequence[Node] = (),
) -> str | None:
    """A query on the rows that the frame's FROM and WHERE give. None if they cannot be had by themselves."""
    text = frame.text
    joins = [node for source in frame.sources for node in source.on]
    if not isinstance(frame.node, exp.Select) or any(_is_correlated(frame, condition) for condition in joins):
        return None
    tables = [text.edited(frame.clauses.bodies["from"], edits)]
    tables += (text.of(source.node) for source in frame.sources if source.is_in_select_list)
    conditions = [*_conditions(frame, without), *where]
    sql = f"SELECT {select} FROM {', '.join(tables)}"
    if conditions:
        sql += f" WHERE {together(conditions)}"
    if groups:
        sql += f" GROUP BY {', '.join(groups)}"
    if having:
        sql += f" HAVING {together(having)}"
    return standing_alone(frame, sql)


def over_groups(frame: Frame, condition: str, *, select: str = "1") -> str | None:
    """A query on the frame's groups that meet a condition, or on its rows if it aggregates nothing."""
    if not frame.aggregates and not frame.groups:
        return over_rows(frame, select, where=[condition])
    having = [frame.text.of(frame.clauses.bodies["having"])] if frame.node.args.get("having") else []
    return over_rows(frame, select, groups=grouping(frame, frame.groups), having=[*having, condition])


def grouping(frame: Frame, values: Sequence[Node | Ref]) -> list[str]:
    """For GROUP BY. ROLLUP and its like give their finest groups."""
    items: list[str] = []
    for value in values:
        if isinstance(value, exp.Rollup | exp.Cube | exp.GroupingSets):
            items += (frame.sql_of(column) for column in value.find_all(exp.Column))
        elif isinstance(value, Ref) or frame.ref(value) or not is_constant(value):
            items.append(frame.sql_of(value))
    return items


def row_identity(source: Source) -> tuple[list[str], list[Edit]]:
    """Columns that tell its rows apart, and any edit to the FROM clause that they need."""
    alias = quote.identifier(source.alias)
    if source.table and source.table.relkind in "rpm" and source.table.is_readable:
        return [f"{alias}.tableoid", f"{alias}.ctid"], []
    for key in sorted(keys_of(source), key=len):
        if not any(ref.statistics and ref.statistics.null_share for ref in key):
            return sorted(map(str, key)), []
    span = source.item.source
    numbered = f"(SELECT *, row_number() OVER () AS row_number FROM {source.frame.text.of(span)}) AS {alias}"
    lateral = "LATERAL " if source.function or isinstance(source.node, exp.Lateral) else ""
    return [f"{alias}.row_number"], [Edit(*span, lateral + numbered)]


def column_rows(frame: Frame, ref: Ref) -> str | None:
    """A FROM item that has every value of the column, under the name that the frame uses.

    It reads the table or the view that the caller named, so it needs no right that the caller's statement did not.
    """
    rows = _select_column(frame, ref)
    return rows and f"({rows}) AS {quote.identifier(ref.source.alias or 'q')}"


def _select_column(frame: Frame, ref: Ref) -> str | None:
    name, owner, named = quote.identifier(ref.name), ref.source.frame, ref.named
    if named and named.source.table:
        if frame.view and not named.source.table.is_readable:
            return None
        return f"SELECT {quote.identifier(named.name)} AS {name} FROM {_as_written(named.source)}"
    if not isinstance(owner.node, exp.Select) or ref.source.parents or ref.base.source.function:
        return None
    return standing_alone(owner, f"SELECT {name} FROM {owner.text.of(ref.source.item.source)}")


def standing_alone(frame: Frame, sql: str) -> str | None:
    """With the CTEs that the frame can see. None if it is in a view whose tables the role may not read."""
    if frame.view and not frame.query.once(_can_read_inside, frame.query, frame.view):
        return None
    is_outermost = True
    for clause, visible in reversed(frame.withs):
        if not visible:
            continue
        first = position(clause.expressions[0].args["alias"].this)
        last = position(clause.expressions[visible - 1].args["alias"].this)
        if first is None or last is None:
            raise NotInText
        ctes = frame.text.of(Span(first, frame.text.layout.end_of_cte(last)))
        body = sql if is_outermost and not sql.startswith("WITH") else f"SELECT * FROM ({sql}) AS q"
        opening = "WITH RECURSIVE" if clause.recursive else "WITH"
        sql = f"{opening} {ctes} {body}"
        is_outermost = False
    return sql


def _as_written(source: Source) -> str:
    """The table's name as the caller wrote it, since that is the name that the guard has passed."""
    return quote.dotted(filter(None, [source.node.text("db"), source.node.name]))


def _can_read_inside(query: TracedQuery, view: Table) -> bool:
    sources = (source for frame in query.frames if frame.view is view for source in frame.sources)
    return all(source.table.is_readable for source in sources if source.table)


def _conditions(frame: Frame, without: Sequence[Node]) -> list[str]:
    """Those of WHERE. One on an outer query's row cannot be kept, so more rows may pass."""
    if frame.where and not without and not frame.outer_refs:
        return [frame.text.of(frame.clauses.bodies["where"])]
    dropped = set(map(id, without))
    return [frame.text.of(node) for node in frame.where if id(node) not in dropped and not _is_correlated(frame, node)]


def _is_correlated(frame: Frame, condition: Node) -> bool:
    return any(ref and ref.source.frame is not frame for ref in frame.refs_in(condition))
