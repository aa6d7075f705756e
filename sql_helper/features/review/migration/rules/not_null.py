"""NOT NULL, and what spares it a scan."""

from sql_helper.features.review.migration import foretell
from sql_helper.features.review.migration.effects import SaferCall, Work
from sql_helper.features.review.migration.model import Relation, TablePart
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Refused, Schema, column_of
from sql_helper.sql import quote
from sql_helper.sql.actions import SetNotNull
from sql_helper.sql.definitions import Constraint


def set_not_null(alteration: Alteration, action: SetNotNull, name: str | None = None) -> None:
    effects, table = alteration.effects, alteration.table
    column = column_of(table, action.column)
    if column.is_not_null and _is_proven(table, column.name) and (table.is_partitioned or effects.schema.version >= 18):
        return
    _, *partitions = table.with_partitions()
    if alteration.only and not all(partition.columns[column.name].is_not_null for partition in partitions):
        raise Refused(f"the partitions of {table} must be NOT NULL too", "Leave out ONLY.")
    effects.lock(alteration.family, alteration.lock)
    unproven = [member for member in alteration.family if not _is_proven(member, column.name)]
    effects.add_work(Work.SCAN, unproven, f"{quote.identifier(column.name)} is searched for NULLs", is_spared=True)
    foretell.nulls(effects, table, unproven, column.name)
    if any(member.has_storage for member in unproven):
        before, after = proof_of_no_nulls(alteration, column.name)
        alteration.before += before
        alteration.after.append(after)
    for member in alteration.family:
        mark_not_null(effects.schema, member, column.name, name).is_valid = True


def mark_not_null(schema: Schema, table: Relation, column: str, name: str | None = None) -> TablePart:
    """From version 18 it is a constraint with a name. Before that, the one that is given is not kept."""
    column_of(table, column).is_not_null = True
    constraint = _not_null_constraint(table, column)
    if not constraint:
        constraint = TablePart(
            "not-null constraint", name or schema.free_name(table, [column], "not_null"), table=table
        )
        constraint.keys, constraint.columns, constraint.not_null = [column], {column}, {column}
        if schema.version >= 18:
            table.parts.append(constraint)
    return constraint


def _not_null_constraint(table: Relation, column: str) -> TablePart | None:
    return next((part for part in table.parts_of("not-null constraint") if part.keys == [column]), None)


def _is_proven(table: Relation, column: str) -> bool:
    constraint = _not_null_constraint(table, column)
    is_declared = column_of(table, column).is_not_null and (not constraint or constraint.is_valid)
    return is_declared or any(check.is_valid and column in check.not_null for check in table.parts_of("check"))


def proof_of_no_nulls(alteration: Alteration, column: str) -> tuple[list[SaferCall], SaferCall]:
    """The calls that spare SET NOT NULL its scan, and the one that tidies up after it."""
    condition = f"{quote.identifier(column)} IS NOT NULL"
    return alteration.proof(alteration.schema.free_name(alteration.table, [column], "filled"), condition)


def add_constraint(alteration: Alteration, constraint: Constraint) -> None:
    column = constraint.keys.columns[0]
    if constraint.is_valid:
        set_not_null(alteration, SetNotNull(column), constraint.name)
    elif not column_of(alteration.table, column).is_not_null:
        for member in alteration.family:
            mark_not_null(alteration.schema, member, column, constraint.name).is_valid = False
