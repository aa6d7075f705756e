"""ALTER COLUMN … TYPE: whether PostgreSQL can do it, and what it must write or read again."""

from itertools import pairwise

from sql_helper.features.review.migration import foretell, probes
from sql_helper.features.review.migration.casts import cast_between
from sql_helper.features.review.migration.effects import Effects, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import INDEXES, UNKNOWN_TYPE, Column, ColumnType, Relation, TablePart
from sql_helper.features.review.migration.rules import columns, constraints, drops, expressions
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Refused, Schema
from sql_helper.sql import quote
from sql_helper.sql.actions import ChangeType

_TIMESTAMPS = {"timestamp", "timestamptz"}
_TIMES = {"time", "timetz", *_TIMESTAMPS}
_FINEST_SECONDS = 6
_INTERVAL_FIELDS = ["year", "month", "day", "hour", "minute", "second"]
# The zones that have never been off UTC.
_UTC = {"utc", "uct", "gmt", "gmt0", "gmt+0", "gmt-0", "greenwich", "universal", "zulu", "utc0", "0", "+00", "+00:00"}
# Types whose indexes use another's operator class.
_INDEXED_AS = {"varchar": "text", "cidr": "inet"}


def change_type(alteration: Alteration, action: ChangeType) -> None:
    effects, table, schema = alteration.effects, alteration.table, alteration.schema
    column = columns.require_alterable(alteration, action.column)
    if alteration.only and table.children:
        raise Refused(f"the children of {table} must get the same type", "Leave out ONLY.")
    if action.type.is_serial:
        raise Refused("serial is no type", f"Use {action.type.name[0]}, with a sequence for its default.")
    expressions.columns_in(table, action.using)
    old, new = column.type, columns.type_of(effects, action.type)
    family = [member.columns[column.name] for member in alteration.family]
    users = [user for member in family for user in drops.users_of(member) if user.kind != "foreign key"]
    drops.refuse_for(effects, f"changing the type of {column}", users)
    casts = [columns.type_of(effects, cast) for cast in action.casts or ()]
    is_plain = action.casts is not None and all(cast == new for cast in casts)
    if UNKNOWN_TYPE in (old, new):
        effects.not_checked(f"whether {column} can be converted, as its type is not known")
    else:
        _check_conversion(alteration, column, new, action, is_plain=is_plain)

    steps = pairwise([old, *casts, new])
    is_rewritten = action.casts is None or not all(keeps_its_bytes(schema, one, other) for one, other in steps)
    if is_rewritten and column.generated != "virtual":
        advice = "Add a column of the new type, fill it in batches (batch_rows), then switch to it."
        why = f"{old} must be converted to {action.new_type}" if is_plain else "USING computes each value"
        effects.add_work(Work.REWRITE, alteration.family, why, advice)
    if table.row_type and table.row_type.dependents:
        effects.would_fail(f"{next(iter(table.row_type.dependents)).title} uses the row type of {table}")
    _record_narrow_sequences(alteration, column, new)
    keeps_order = _index_type(old) == _index_type(new) and column.collation == _collation(action)
    for member in family:
        member.forget_needs()
        member.depend_on(new.type)
        member.type, member.collation = new, _collation(action)
        if not is_plain:
            member.statistics = None
        _renew_parts(alteration, member, is_rewritten=is_rewritten, keeps_order=keeps_order)


def check_using(effects: Effects, table: Relation, action: ChangeType) -> None:
    """USING sees the columns as they are before any action of its statement."""
    new = effects.schema.find_column_type(action.type)
    if new and not action.is_plain_cast:
        probes.check(effects, "USING", action.using, table, new)


def _record_narrow_sequences(alteration: Alteration, column: Column, new: ColumnType) -> None:
    """An identity's sequence is widened with its column, and a serial's is not."""
    if column.generated or column.type.type.name not in ("int2", "int4") or new.type.name != "int8":
        return
    for sequence in column.sequences:
        if sequence.is_narrow:
            alteration.effects.narrow_sequences.append(sequence)


def _collation(action: ChangeType) -> str | None:
    return None if action.collation == "default" else action.collation


def _check_conversion(
    alteration: Alteration, column: Column, new: ColumnType, action: ChangeType, *, is_plain: bool
) -> None:
    effects, old = alteration.effects, column.type
    how = cast_between(alteration.schema, old, new)
    is_automatic = how in ("binary", "automatic")
    if is_plain and not how:
        raise Refused(f"{old} cannot be cast to {new}", "Say how to convert it, with USING.")
    has_misfits = False
    if not is_plain:
        foretell.needs_every_row(effects, alteration.family, f"whether USING can convert each value of {column}")
    elif not keeps_its_bytes(alteration.schema, old, new) and not _only_widens(old, new):
        is_cast = bool(action.casts)
        has_misfits = foretell.misfits(effects, column.table, column.name, old.stored, new.stored, is_cast=is_cast)
    if not is_automatic and not action.has_using:
        using = f"USING {quote.identifier(column.name)}::{action.new_type}"
        failure = effects.would_fail(f"{column} has no automatic cast from {old} to {new}", f"It needs {using}.")
        if not has_misfits and not column.default:
            alteration.text += f" {using}"
            effects.mendable.append(failure)
    if not is_automatic and column.default and not column.generated:
        advice = "In the same statement, DROP DEFAULT before and SET DEFAULT after."
        effects.would_fail(f"the default of {column} has no automatic cast to {new}", advice)
    if column.generated == "identity" and new.type.name not in ("int2", "int4", "int8"):
        raise Refused(f"{column} is an identity, and so must be an integer")


def _only_widens(old: ColumnType, new: ColumnType) -> bool:
    if old.is_array != new.is_array:
        return False
    widths = ["int2", "int4", "int8", "numeric", "text"]
    if new.limits or old.type.name not in widths or new.type.name not in widths:
        return new.type.name == "text"
    return widths.index(old.type.name) <= widths.index(new.type.name)


def _renew_parts(alteration: Alteration, column: Column, *, is_rewritten: bool, keeps_order: bool) -> None:
    """PostgreSQL drops every index and constraint on the column and adds it again, with less work where it can."""
    effects, table = alteration.effects, column.table
    own = [part for part in table.parts if column.name in part.columns]
    for part in own:
        is_kept = part.is_plain and (keeps_order or column.name not in part.keys) and not part.parent
        if part.kind in INDEXES and not is_kept:
            effects.add_work(Work.REINDEX, [table], f"{part} cannot be kept for the new type")
        elif part.kind == "check" and part.is_valid:
            effects.add_work(Work.SCAN, [table], f"{part} is checked again")
    incoming = [user for user in drops.users_of(column) if isinstance(user, TablePart)]
    for key in (*own, *incoming):
        if key.target:
            effects.lock(key.table.with_partitions(), Lock.ACCESS_EXCLUSIVE)
            effects.lock(key.target.with_partitions(), Lock.SHARE_ROW_EXCLUSIVE)
            drops.lock_target(effects, key.target)
            if key.table is not key.target and len(key.keys) == 1 and key in key.target.dependents:
                constraints.require_matching(key.table, key.keys, key.target, list(key.target.dependents[key]))
            if key.is_valid and (is_rewritten or not keeps_order):
                effects.add_work(Work.SCAN, key.table.with_partitions(), f"{key} is checked again")


def _index_type(column_type: ColumnType) -> str:
    name = column_type.stored.type.name
    return _INDEXED_AS.get(name, name)


def keeps_its_bytes(schema: Schema, old: ColumnType, new: ColumnType) -> bool:
    if old == new:
        return True
    if new.is_checked:
        return False
    # A column of a domain does not itself record the length of what is under it.
    source = old.stored._replace(limits=(), qualifier="") if old.domains else old
    target = new.stored
    is_utc = schema.time_zone.lower().removeprefix("etc/") in _UTC
    is_same_moment = is_utc and {source.type.name, target.type.name} == _TIMESTAMPS and not source.is_array
    if cast_between(schema, source, target) != "binary" and not is_same_moment:
        return False
    if source.type is not target.type:
        source = ColumnType(target.type)
    if source == target or not (target.limits or target.qualifier):
        return True
    return not target.is_array and _is_no_narrower(source, target)


def _is_no_narrower(old: ColumnType, new: ColumnType) -> bool:
    name = new.type.name
    if name in _TIMES:
        return _precision(new) >= _precision(old)
    if name == "interval":
        old_field, new_field = old.qualifier or "second", new.qualifier or "second"
        if _INTERVAL_FIELDS.index(new_field) < _INTERVAL_FIELDS.index(old_field):
            return False
        return old_field != "second" or _precision(new) >= _precision(old)
    if name in ("varchar", "varbit", "numeric") and old.limits and new.limits:
        return new.limits[0] >= old.limits[0] and new.scale == old.scale
    return False


def _precision(column_type: ColumnType) -> int:
    return min([*column_type.limits, _FINEST_SECONDS])
