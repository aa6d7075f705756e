"""What the expressions and queries in DDL need."""

from collections.abc import Iterable

from sql_helper.features.review.migration import probes
from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.model import Object, Relation
from sql_helper.features.review.migration.schema import Missing, Refused, Schema, column_of
from sql_helper.sql import mentions, quote
from sql_helper.sql.expressions import Expression

_BY_TIME_ZONE = {"date", "date_trunc", "date_part", "extract", "text"}
_OTHER_THAN_COLUMNS = {*probes.SYSTEM_COLUMNS, "value"}


def columns_in(table: Relation, expression: Expression) -> set[str]:
    """Raises if it names one that the table lacks."""
    for name in expression.columns:
        if name != table.name and name not in _OTHER_THAN_COLUMNS:
            column_of(table, name)
    return expression.names & table.columns.keys()


def use_functions(schema: Schema, user: Object, expression: Expression) -> None:
    """Raises if it calls one that does not exist."""
    for name in expression.calls:
        overloads = schema.routines[name]
        if not overloads and not schema.find_type((name,)) and not schema.is_in_doubt:
            raise Missing("function", (name,))
        if len(overloads) == 1:
            user.depend_on(overloads[0])
    if "nextval" in expression.calls:
        for sequence in schema.relations_among(map(mentions.as_name, expression.strings)):
            user.depend_on(sequence)


def require_immutable(effects: Effects, table: Relation, expression: Expression, where: str) -> None:
    for name in expression.calls:
        overloads = effects.schema.routines[name]
        # The body of a function in SQL may take its place, and that is what counts then.
        if overloads and all(one.volatility != "immutable" and one.language != "sql" for one in overloads):
            raise Refused(f"{name}() is not IMMUTABLE, as a function in {where} must be")
    moments = [
        name
        for name in expression.columns
        if name in table.columns and table.columns[name].type.type.name == "timestamptz"
    ]
    if moments and expression.names & _BY_TIME_ZONE and not expression.names & {"zone", "timezone"}:
        advice = f"Fix the zone, as in {quote.identifier(moments[0])} AT TIME ZONE 'UTC'."
        effects.may_fail(f"an expression in {where} must be IMMUTABLE, and this one depends on the time zone", advice)
    elif expression:
        effects.not_checked(f"whether each operator, cast and overload in {where} is IMMUTABLE")


def volatile_call(effects: Effects, calls: Iterable[str]) -> str | None:
    """The first function that is volatile, or unknown and so taken to be."""
    for name in calls:
        overloads = effects.schema.routines[name]
        volatile = [one for one in overloads if one.volatility == "volatile"]
        may_be_inlined = any(one.language == "sql" for one in volatile)
        overloads_differ = 0 < len(volatile) < len(overloads)
        if not overloads or may_be_inlined or overloads_differ:
            effects.not_checked(f"whether {name}() is truly volatile, and so rewrites the table")
        is_unknown = not overloads and not effects.schema.find_type((name,))
        if volatile or is_unknown:
            return name
    return None


def use_tables(schema: Schema, user: Object, query: Expression, *others: Relation) -> list[Relation]:
    """Gives the tables that the query seems to read. It is taken to use each column of theirs that it names."""
    tables = schema.relations_among(query.tables)
    user.has_guessed_needs = True
    for table in (*tables, *others):
        if table is user:
            continue
        if query.has_star and table in tables:
            user.depend_on(table, *table.columns)
        else:
            user.depend_on(table, *query.names.intersection(table.columns))
    for name in query.calls:
        if len(schema.routines[name]) == 1:
            user.depend_on(schema.routines[name][0])
    return tables
