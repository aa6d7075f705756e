"""Has PostgreSQL check the types in an expression of DDL.

The expression is put in a SELECT on a row of typed NULLs, which is parsed and never run. That SELECT names no table,
so it takes no lock, and it works for columns that the script has yet to add.
"""

from collections.abc import Iterable

from sql_helper.db.query import Answer
from sql_helper.features.review.migration.casts import cast_between
from sql_helper.features.review.migration.effects import Effects, TypeProbe
from sql_helper.features.review.migration.model import PSEUDO, UNKNOWN_TYPE, ColumnType, Relation
from sql_helper.features.review.migration.schema import Refused, Schema
from sql_helper.sql import mentions, quote
from sql_helper.sql.expressions import Expression

SYSTEM_COLUMNS = {"tableoid", "ctid", "xmin"}
_MOST_CHARACTERS = 100_000
# A bad value, a feature that is not supported, a name or a type that does not fit.
_FAULTS_OF_THE_EXPRESSION = "22", "0A", "42"
_NO_PRIVILEGE = "42501"


def check(
    effects: Effects, what: str, expression: Expression, table: Relation | None, wanted: ColumnType | None = None
) -> None:
    """It may use the columns of `table`, and its value must be assignable to `wanted`."""
    if not expression:
        return
    if expression.has_subquery:
        raise Refused(f"{what} cannot hold a subquery")
    columns = {}
    if table:
        columns = {name: table.columns[name].type for name in sorted(expression.names & table.columns.keys())}
        # The row of NULLs has no schema, no system columns and no row type.
        whole_row_or_system = {table.name, *SYSTEM_COLUMNS}.intersection(expression.columns) - columns.keys()
        if whole_row_or_system or {table.schema, table.name} <= expression.names:
            effects.not_checked(f"the types in {what}")
            return
    _ask(effects, what, expression, table.name if table else "none", columns, wanted)


def check_condition(effects: Effects, what: str, condition: Expression, table: Relation) -> None:
    check(effects, what, condition, table, _boolean(effects.schema))


def check_domain_condition(effects: Effects, condition: Expression, base: ColumnType) -> None:
    if condition:
        _ask(effects, "a check", condition, "domain", {"value": base}, _boolean(effects.schema))


def _boolean(schema: Schema) -> ColumnType:
    return ColumnType(schema.type(("pg_catalog", "bool")))


def _ask(
    effects: Effects,
    what: str,
    expression: Expression,
    row_name: str,
    columns: dict[str, ColumnType],
    wanted: ColumnType | None,
) -> None:
    schema = effects.schema
    types = [*columns.values(), *filter(None, [wanted])]
    other_names = expression.names - columns.keys() - {row_name}
    if expression.names & {"nextval", "currval", "regclass"}:
        other_names.update(part for string in expression.strings for part in mentions.as_name(string))
    if _is_out_of_reach(schema, other_names.union(expression.calls), types) or len(expression.text) > _MOST_CHARACTERS:
        effects.not_checked(f"the types in {what}")
        return
    value = expression.text
    if wanted and expression.is_untyped:
        value = f"({value})::{_sql_name(wanted)}"
    row = ", ".join(f"NULL::{_sql_name(one)} AS {quote.identifier(name)}" for name, one in columns.items())
    sql = f"SELECT ({value}) FROM (SELECT {row}) AS {quote.identifier(row_name)}"
    is_sure = not schema.is_in_doubt and schema.path == schema.first_path
    effects.probes.append(TypeProbe(sql, what, wanted, is_sure))


def _is_out_of_reach(schema: Schema, names: set[str], types: Iterable[ColumnType]) -> bool:
    """Whether it needs something that the database does not yet have as the script will leave it."""
    if not names.isdisjoint(schema.changed_names):
        return True
    return any(one.stored == UNKNOWN_TYPE or one.stored.type.name in schema.changed_names for one in types)


def _sql_name(column_type: ColumnType) -> str:
    stored = column_type.stored
    name = quote.qualified(stored.type.schema, stored.type.name)
    return f"{name}[]" if stored.is_array else name


def judge(effects: Effects, probe: TypeProbe, answer: Answer | None) -> None:
    """There is no answer if the probe could not be sent."""
    fault = _fault(effects.schema, probe, answer) if answer else None
    if fault and probe.is_sure:
        effects.would_fail(fault)
    elif fault or not answer or answer.error:
        effects.not_checked(f"the types in {probe.what}")


def _fault(schema: Schema, probe: TypeProbe, answer: Answer) -> str | None:
    if answer.error:
        state = answer.error.sqlstate or ""
        is_its_own = state.startswith(_FAULTS_OF_THE_EXPRESSION) and state != _NO_PRIVILEGE
        return f"in {probe.what}, {answer.error.message}" if is_its_own else None
    found = schema.types_by_oid.get(answer.columns[0].oid)
    if not probe.wanted or not found or found.type.category == PSEUDO:  # such as record
        return None
    if cast_between(schema, found, probe.wanted) in ("binary", "automatic"):
        return None
    return f"{probe.what} gives {found}, where {probe.wanted} is needed"
