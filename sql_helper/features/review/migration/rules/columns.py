"""Adding, dropping, renaming and altering a column."""

from sql_helper.features.review.migration import foretell, probes
from sql_helper.features.review.migration.effects import Effects, SaferCall, Work
from sql_helper.features.review.migration.model import UNKNOWN_TYPE, Column, ColumnType, Relation
from sql_helper.features.review.migration.rules import constraints, drops, expressions, not_null
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Missing, Refused, Schema, column_of
from sql_helper.sql import quote
from sql_helper.sql.actions import AddColumn, AlterColumn, DropColumn, RenameColumn
from sql_helper.sql.definitions import ColumnDefinition, TypeName
from sql_helper.sql.expressions import Expression

_FILL_LATER = "Add a plain column, give it a sequence for its default, and fill it in batches (batch_rows)."


def type_of(effects: Effects, written: TypeName) -> ColumnType:
    found = effects.schema.find_column_type(written)
    if found:
        return found
    if not effects.schema.is_in_doubt:
        raise Missing("type", written.name)
    effects.not_checked(f"the type {quote.dotted(written.name)}, which an earlier line may have made")
    return UNKNOWN_TYPE


def define(effects: Effects, table: Relation, definition: ColumnDefinition) -> Column:
    """All but its default and its constraints, which may name columns that come later."""
    column = table.columns.get(definition.name) or table.add_column(definition.name, type_of(effects, definition.type))
    if definition.collation not in (None, "C", "POSIX", "default"):
        effects.not_checked(f"whether the collation {definition.collation} exists")
    column.collation, column.generated = definition.collation, definition.generated
    if definition.is_not_null or definition.type.is_serial or definition.generated == "identity":
        not_null.mark_not_null(effects.schema, table, column.name, definition.not_null_name)
    return column


def fill(effects: Effects, column: Column, definition: ColumnDefinition) -> None:
    """Gives a new column its default or its sequence."""
    if column.type.type.name == "timestamp":
        effects.note(f"{column} keeps no time zone; for a moment in time, use timestamptz")
    if definition.type.is_serial:
        column.table.add_part("default", column.name).columns = {column.name}
    if definition.type.is_serial or definition.generated == "identity":
        _add_sequence(effects.schema, column, definition.sequence)
    _give_default(effects, column, definition.default)


def add(alteration: Alteration, action: AddColumn) -> None:
    effects, table, definition = alteration.effects, alteration.table, action.definition
    if action.column in table.columns:
        if action.if_not_exists:
            return
        raise Refused(f"{table} already has column {quote.identifier(action.column)}")
    _require_own_columns(alteration)
    effects.lock(alteration.family, alteration.lock)
    members = [member for member in alteration.family if action.column not in member.columns]
    for member in members:
        column = define(effects, member, definition)
        column.is_local = member is table
        if member is table:
            fill(effects, column, definition)
        else:
            _give_default(effects, column, definition.default)
    _fill_rows(alteration, members, definition)
    has_values = bool(definition.default) or definition.type.is_serial or bool(definition.generated)
    later: list[SaferCall] = []
    for constraint in definition.constraints:
        step = Alteration(effects, table, alteration.lock, alteration.only, constraints.as_action(constraint))
        constraints.define(step, constraint, has_values=has_values)
        later += *step.before, step.call(step.text), *step.after
    has_safer_way = len(later) > len(definition.constraints)
    if has_safer_way:
        if not alteration.after:
            alteration.text = f"ADD COLUMN {definition.bare_text}"
        alteration.after += later


def _fill_rows(alteration: Alteration, members: list[Relation], definition: ColumnDefinition) -> None:
    effects, table = alteration.effects, alteration.table
    column = table.columns[definition.name]
    calls = _calls_of_default(column, definition.default)
    is_null = calls is None or definition.default.is_null
    volatile = expressions.volatile_call(effects, calls or ())
    statistics = None
    if definition.type.is_serial or definition.generated == "identity":
        effects.add_work(Work.REWRITE, members, "each row needs a number of its own", _FILL_LATER)
        statistics, is_null = foretell.ALL_DIFFERENT, False
    elif definition.generated == "stored":
        effects.add_work(Work.REWRITE, members, "a stored column is computed for each row")
    elif column.type.is_checked:
        effects.add_work(Work.REWRITE, members, f"each row is checked against the domain {column.type}")
    elif volatile:
        effects.add_work(
            Work.REWRITE, members, f"the default {volatile}() is volatile", is_spared=bool(definition.default)
        )
        statistics = foretell.ALL_DIFFERENT
        _default_afterwards(alteration, definition)
    elif not definition.generated:
        statistics = foretell.ALL_NULL if is_null else foretell.ALL_THE_SAME
    for member in members:
        member.columns[column.name].statistics = statistics
    _require_short_default(effects, column, definition.default)
    if is_null and (column.is_not_null or any(domain.is_not_null for domain in column.type.domains)):
        effects.add_work(Work.SCAN, members, "NOT NULL is checked")
        if table.rows != 0:
            rows = f"~{table.rows} rows" if table.rows else "rows, unless it is empty"
            why = f"{quote.identifier(column.name)} is NOT NULL with no default, and {table} has {rows}"
            effects.may_fail(why, "Give it a constant DEFAULT, or add it as nullable.")


def _calls_of_default(column: Column, default: Expression) -> list[str] | None:
    """None if neither the column nor a domain of its type has a default."""
    if default:
        return default.calls
    for domain in column.type.domains:
        if domain.default_calls is not None:
            return domain.default_calls
    return None


def _require_short_default(effects: Effects, column: Column, default: Expression) -> None:
    stored = column.type.stored
    is_limited = stored.is_text and stored.limits
    if is_limited and default.is_untyped and len((default.literal or "").rstrip(" ")) > stored.limits[0]:
        effects.would_fail(f"the default of {column} is too long for {column.type}")


def _default_afterwards(alteration: Alteration, definition: ColumnDefinition) -> None:
    if not definition.default:
        return
    name, default = quote.identifier(definition.name), definition.default.text
    collation = f" COLLATE {quote.identifier(definition.collation)}" if definition.collation else ""
    alteration.text = f"ADD COLUMN {name} {definition.type_text}{collation}, ALTER {name} SET DEFAULT {default}"
    backfill = f"UPDATE {alteration.table.sql_name} SET {name} = DEFAULT WHERE {name} IS NULL"
    alteration.after.append(SaferCall(backfill, remark="on a large table, a range of keys at a time"))
    if definition.is_not_null:
        before, after = not_null.proof_of_no_nulls(alteration, definition.name)
        alteration.after += *before, alteration.call(f"ALTER {name} SET NOT NULL"), after


def drop(alteration: Alteration, action: DropColumn) -> None:
    effects, table = alteration.effects, alteration.table
    if action.if_exists and action.column not in table.columns:
        return
    column = require_alterable(alteration, action.column)
    if table.is_partitioned:
        _require_own_columns(alteration)
    effects.lock(table.children, alteration.lock)
    doomed = [column]
    for member in alteration.family[1:]:
        inherited = member.columns.get(column.name)
        effects.lock([member], alteration.lock)
        if inherited and not inherited.is_local:
            doomed.append(inherited)
    # Before version 15, the columns that are generated from it go without being asked.
    only_generated = all(user.kind == "default" for user in drops.users_of(column))
    drops.drop(effects, doomed, cascade=action.cascade or (only_generated and effects.schema.version < 15))
    if not column.is_new:
        effects.loses_name(table, column.name)
        advice = "Clients that still use it break, so release the code that does without it first."
        effects.warn(f"the data in {column} is deleted for good", advice)


def rename(alteration: Alteration, action: RenameColumn) -> None:
    table, old, new = alteration.table, action.column, action.new_name
    column = column_of(table, old)
    if column.is_inherited:
        raise Refused(f"{column} is inherited", f"Rename it in {table.parents[0]}.")
    if new in table.columns:
        raise Refused(f"{table} already has column {quote.identifier(new)}")
    if alteration.only and table.children:
        raise Refused(f"the children of {table} must have it renamed too", "Leave out ONLY.")
    if not column.is_new:
        alteration.effects.loses_name(table, old, is_renamed=True)
    for member in alteration.family:
        member.rename_column(old, new)


def require(alteration: Alteration, action: AlterColumn) -> None:
    column_of(alteration.table, action.column)


def set_storage(alteration: Alteration, action: AlterColumn) -> None:
    """SET STORAGE and SET COMPRESSION."""
    column = column_of(alteration.table, action.column)
    stored, choice = column.type.stored, action.words[-1]
    if choice in ("plain", "default"):
        return
    if not stored.is_array and not stored.type.is_toastable:
        raise Refused(f"{column} is {column.type}, which is never compressed or stored out of line")
    if choice not in ("external", "extended", "main", "pglz"):
        alteration.effects.not_checked(f"whether this server has that {action.words[1]}")


def require_alterable(alteration: Alteration, name: str) -> Column:
    """Gives the column, or raises if it can be neither dropped nor given another type."""
    table = alteration.table
    column = column_of(table, name)
    _require_plain_table(table)
    if column.is_inherited:
        raise Refused(f"{column} is inherited", f"Change it in {table.parents[0]}.")
    for member in alteration.family:
        if name in (member.partition_key or ()):
            raise Refused(f"{column} is in the partition key of {member}")
        if "" in (member.partition_key or ()):
            alteration.effects.not_checked(f"whether the partition key of {member} uses {column}")
    return column


def _require_plain_table(table: Relation) -> None:
    if table.kind not in ("table", "foreign table"):
        raise Refused(f"{table} is a {table.kind}, not a table")
    if table.is_typed:
        raise Refused(f"{table} takes its columns from a type")


def _require_own_columns(alteration: Alteration) -> None:
    table = alteration.table
    if table.bound:
        raise Refused(f"{table} is a partition", f"Change {table.parents[0]}.")
    _require_plain_table(table)
    if alteration.only and table.children:
        raise Refused(f"the children of {table} must get the same change", "Leave out ONLY.")


def set_default(alteration: Alteration, action: AlterColumn) -> None:
    column = column_of(alteration.table, action.column)
    if column.generated:
        raise Refused(f"{column} is generated, and so takes no default")
    for member in alteration.family:
        _give_default(alteration.effects, column_of(member, action.column), action.expression, replaces=True)


def _give_default(effects: Effects, column: Column, expression: Expression, *, replaces: bool = False) -> None:
    old = column.default
    if old and (expression or replaces):
        drops.forget(effects.schema, old)
    if not expression or expression.is_null:
        return
    literal = expression.literal
    if literal is not None and not foretell.fits(literal.strip(), column.type.stored, is_text=True):
        raise Refused(f"{quote.shown(literal)} is not a value of {column.type}", is_sure=False)
    default = column.table.add_part("default", column.name)
    default.columns = {column.name}
    expressions.use_functions(effects.schema, default, expression)
    if column.generated:
        expressions.require_immutable(effects, column.table, expression, "a generated column")
        default.depend_on(column.table, *expressions.columns_in(column.table, expression))
        probes.check(effects, "a generated column", expression, column.table, column.type)
    elif not _is_label(column.type.stored, expression):
        probes.check(effects, "a default", expression, None, column.type)


def _is_label(enum: ColumnType, default: Expression) -> bool:
    """Whether it is a value of the enum, bare or cast. That needs no probe, so it works for a new enum too."""
    is_cast_to_it = enum.type.name in default.names
    return not enum.is_array and default.literal in enum.type.labels and (default.is_untyped or is_cast_to_it)


def drop_not_null(alteration: Alteration, action: AlterColumn) -> None:
    table = alteration.table
    column = column_of(table, action.column)
    if column.generated == "identity" or any(column.name in key.keys for key in table.parts_of("primary key")):
        raise Refused(f"{column} is an identity or in the primary key")
    if table.bound and table.parents[0].columns[column.name].is_not_null:
        raise Refused(f"{column} is NOT NULL in {table.parents[0]}")
    for member in alteration.family:
        column_of(member, column.name).is_not_null = False
        for constraint in member.parts_of("not-null constraint"):
            if constraint.keys == [column.name]:
                drops.forget(alteration.schema, constraint)


def set_expression(alteration: Alteration, action: AlterColumn) -> None:
    column = column_of(alteration.table, action.column)
    if column.generated not in ("stored", "virtual"):
        raise Refused(f"{column} is not a generated column")
    _give_default(alteration.effects, column, action.expression)
    column.statistics = None
    if column.generated == "stored":
        alteration.effects.add_work(Work.REWRITE, alteration.family, "a stored column is computed anew")


def drop_expression(alteration: Alteration, action: AlterColumn) -> None:
    column = column_of(alteration.table, action.column)
    if column.generated == "stored":
        for member in alteration.family:
            member.columns[column.name].generated = ""
            _give_default(alteration.effects, member.columns[column.name], action.expression, replaces=True)
    elif "exists" not in action.words or column.generated == "virtual":
        raise Refused(f"{column} is not a stored generated column")


def add_identity(alteration: Alteration, action: AlterColumn) -> None:
    column = column_of(alteration.table, action.column)
    if not column.is_not_null or column.generated or column.default:
        raise Refused(f"{column} must be NOT NULL, with no default and no identity")
    _lock_for_identity(alteration)
    if alteration.table.rows != 0 and "start" not in action.words:
        advice = "Give it START WITH, or call setval() on its sequence, past the highest value."
        alteration.effects.note(f"the identity of {column} starts at 1, whatever values its rows have", advice)
    column.generated = "identity"
    _add_sequence(alteration.schema, column, action.sequence)


def alter_identity(alteration: Alteration, action: AlterColumn) -> None:
    column = column_of(alteration.table, action.column)
    if column.generated != "identity":
        if "exists" in action.words:
            return
        raise Refused(f"{column} is not an identity column")
    _lock_for_identity(alteration)
    if action.words[0] == "drop":
        column.generated = ""
        drops.drop(alteration.effects, column.sequences, cascade=False)


def _lock_for_identity(alteration: Alteration) -> None:
    if alteration.schema.version >= 17:
        alteration.effects.lock(alteration.partitions, alteration.lock)


def _add_sequence(schema: Schema, column: Column, name: str | None) -> None:
    table = column.table
    name = name or schema.free_name(table, [column.name], "seq")
    sequence = Relation("sequence", name, table.schema, label=quote.identifier(name), owner=table)
    sequence.has_unknown_columns = True
    schema.add(sequence)
    table.sequences[sequence] = column.name
    default = column.default
    if default:
        default.depend_on(sequence)
