"""Mistakes in a query's joins. Each function gives every mutant of its kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.answers.database import Columns
from benchmarks.answers.schemas import Child
from benchmarks.answers.syntax import Statement, Table, names, nodes


@dataclass(frozen=True)
class _Column:
    """Written as alias, dot, name, so it takes three tokens."""

    alias: str
    name: str
    first: int

    @property
    def last(self) -> int:
        return self.first + 2


@dataclass(frozen=True)
class _Using:
    columns: list[str]
    left: list[Table]
    right: Table
    first: int
    last: int


def dropped_condition(statement: Statement) -> Iterator[str]:
    for left, right in _equalities(statement):
        yield _without(statement, left.first, right.last)
    for using in _usings(statement):
        for column in using.columns:
            kept = ", ".join(other for other in using.columns if other != column)
            yield statement.replace(using.first, using.last, f"USING ({kept})" if kept else "ON true")


def wrong_condition(statement: Statement, columns: Columns) -> Iterator[str]:
    for equality in _equalities(statement):
        for column in equality:
            table = _table_of(statement, column)
            for other in _other_ids(columns, table, column.name):
                yield statement.replace(column.last, column.last, other)
    for using in _usings(statement):
        for condition in _wrong_pairings(using, columns):
            yield statement.replace(using.first, using.last, f"ON {condition}")


def added_child(statement: Statement, children: Sequence[Child]) -> Iterator[str]:
    in_query = {table.name for table in statement.all_tables()}
    for from_clause in nodes(statement.tree, "fromClause"):
        tables = statement.tables(from_clause)
        for table in tables:
            for child in children:
                if child.parent == table.name and child.table not in in_query:
                    join = _join(child, table, alone=len(tables) == 1)
                    yield statement.append(statement.end_of_from_item(table), join)


def _join(child: Child, parent: Table, alone: bool) -> str:
    # A query on one table seldom qualifies its columns, and ON would make a shared one ambiguous.
    if alone and child.column == child.parent_column:
        return f"JOIN {child.table} USING ({child.column})"
    return f"JOIN {child.table} x ON x.{child.column} = {parent.alias}.{child.parent_column}"


def _equalities(statement: Statement) -> Iterator[tuple[_Column, _Column]]:
    """Each `a.x = b.y`, be it in ON, in WHERE or in a correlated subquery."""
    for expression in nodes(statement.tree, "A_Expr"):
        if expression["kind"] != "AEXPR_OP" or names(expression["name"]) != ["="]:
            continue
        sides = []
        for operand in expression["lexpr"], expression["rexpr"]:
            match operand:
                case {"ColumnRef": {"fields": [_, _] as fields} as reference}:
                    alias, name = names(fields)
                    sides.append(_Column(alias, name, statement.position(reference)))
        if len(sides) == 2 and sides[0].alias != sides[1].alias:
            yield sides[0], sides[1]


def _usings(statement: Statement) -> Iterator[_Using]:
    for join in nodes(statement.tree, "JoinExpr"):
        if "usingClause" in join and "RangeVar" in join["rarg"]:
            (right,) = statement.tables(join["rarg"])
            first = statement.find("USING", right.position)
            last = statement.find(")", first)
            yield _Using(names(join["usingClause"]), statement.tables(join["larg"]), right, first, last)


def _without(statement: Statement, first: int, last: int) -> str:
    if statement.word(first - 1) == "AND":
        return statement.replace(first - 1, last, "")
    if statement.word(last + 1) == "AND":
        return statement.replace(first, last + 1, "")
    if statement.word(first - 1) == "WHERE":
        return statement.replace(first - 1, last, "")
    # The grammar wants something after ON.
    return statement.replace(first, last, "true")


def _wrong_pairings(using: _Using, columns: Columns) -> Iterator[str]:
    """USING cannot pair two names, so the wrong condition is written for ON."""
    if len(using.columns) > 1:
        return
    (name,) = using.columns
    left = next((table for table in using.left if name in columns.get(table.name, {})), None)
    if left is None:
        return
    for other in _other_ids(columns, left, name):
        yield f"{left.alias}.{other} = {using.right.alias}.{name}"
    for other in _other_ids(columns, using.right, name):
        yield f"{left.alias}.{name} = {using.right.alias}.{other}"


def _table_of(statement: Statement, column: _Column) -> Table | None:
    """Two subqueries may use one alias, so the nearest is taken."""
    named = [table for table in statement.all_tables() if table.alias == column.alias]
    return min(named, key=lambda table: abs(table.position - column.first), default=None)


def _other_ids(columns: Columns, table: Table | None, name: str) -> list[str]:
    """Empty for a CTE or a subquery, whose columns the catalog does not know."""
    types = columns.get(table.name, {}) if table else {}
    ids = [other for other in types if other == "id" or other.endswith("_id")]
    return [other for other in ids if other != name and types[other] == types.get(name)]
