"""Checks and keys."""

from dataclasses import replace

from sql_helper.features.review.migration import foretell, probes
from sql_helper.features.review.migration.effects import SaferCall, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import (
    CONSTRAINTS,
    INDEXES,
    NAME_SUFFIXES,
    UNKNOWN_TYPE,
    Relation,
    TablePart,
)
from sql_helper.features.review.migration.rules import drops, expressions, indexes, not_null
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Refused, column_of, part_of
from sql_helper.sql import quote
from sql_helper.sql.actions import AddConstraint, OtherAction, SetNotNull
from sql_helper.sql.definitions import Constraint

# The model's name for the kind that each key word opens.
_KINDS = {
    "check": "check",
    "not": "not-null constraint",
    "foreign": "foreign key",
    "primary": "primary key",
    "unique": "unique constraint",
    "exclude": "exclusion constraint",
}


def add(alteration: Alteration, action: AddConstraint) -> None:
    if alteration.schema.version >= 18:
        alteration.effects.lock(alteration.family, alteration.lock)
    define(alteration, action.constraint)


def define(alteration: Alteration, constraint: Constraint, *, has_values: bool = True) -> None:
    """Without `has_values` its column is new and all NULL."""
    table = alteration.table
    if constraint.name and table.part(constraint.name, *CONSTRAINTS):
        if constraint.kind == "check" and table.is_new and table.parents:
            return  # it merges with the parent's
        raise Refused(f"{table} already has constraint {quote.identifier(constraint.name)}")
    for name in filter(None, constraint.keys.columns):
        column_of(table, name)
    if constraint.kind == "check":
        _add_check(alteration, constraint)
    elif constraint.kind == "not":
        not_null.add_constraint(alteration, constraint)
    elif constraint.kind == "foreign":
        _add_foreign_key(alteration, constraint, has_values=has_values)
    elif constraint.index:
        _adopt_index(alteration, constraint, constraint.index)
    else:
        _add_key(alteration, constraint)


def as_action(constraint: Constraint) -> str:
    name = f"CONSTRAINT {quote.identifier(constraint.name)} " if constraint.name else ""
    return f"ADD {name}{constraint.text}"


def _name(alteration: Alteration, constraint: Constraint, columns: list[str]) -> str:
    suffix = NAME_SUFFIXES[_KINDS[constraint.kind]]
    return constraint.name or alteration.schema.free_name(alteration.table, columns, suffix)


def _validate_later(alteration: Alteration, constraint: Constraint, part: TablePart) -> None:
    alteration.text = f"{as_action(replace(constraint, name=part.name))} NOT VALID"
    alteration.after.append(alteration.call(f"VALIDATE CONSTRAINT {part}"))


def _add_check(alteration: Alteration, constraint: Constraint) -> None:
    table, condition = alteration.table, constraint.condition
    if constraint.is_inherited and alteration.only and table.children:
        raise Refused(f"the children of {table} must get the check too", "Leave out ONLY.")
    columns = expressions.columns_in(table, condition)
    in_its_name = list(columns) if len(columns) == 1 else []
    check = table.add_part("check", _name(alteration, constraint, in_its_name))
    check.columns, check.not_null = columns, condition.columns_not_null
    check.comparisons = condition.comparisons
    check.is_valid, check.is_inheritable = constraint.is_valid, constraint.is_inherited
    expressions.use_functions(alteration.schema, check, condition)
    probes.check_condition(alteration.effects, "a check", condition, table)
    if check.is_inheritable:
        indexes.copy_to_children(alteration.schema, check)
    alteration.effects.lock((copy.table for copy in check.family()), alteration.lock)
    if check.is_valid:
        _check_rows(alteration, check)
        _validate_later(alteration, constraint, check)


def _check_rows(alteration: Alteration, constraint: TablePart) -> None:
    effects, table = alteration.effects, alteration.table
    members = [copy.table for copy in constraint.family()]
    effects.add_work(Work.SCAN, members, f"each row is checked against {constraint}", is_spared=True)
    for column in constraint.not_null:
        foretell.nulls(effects, table, members, column)
    foretell.breaks_check(effects, members, constraint)
    foretell.needs_every_row(effects, members, f"whether every row of {table} meets {constraint}")


def _add_foreign_key(alteration: Alteration, constraint: Constraint, *, has_values: bool) -> None:
    effects, table, schema = alteration.effects, alteration.table, alteration.schema
    target = schema.relation(constraint.target, "table")
    effects.lock(target.with_partitions(), Lock.SHARE_ROW_EXCLUSIVE)
    can_validate_later = not table.is_partitioned or schema.version >= 18
    if not constraint.is_valid and not can_validate_later:
        raise Refused(f"{table} is partitioned, and takes no NOT VALID foreign key before PostgreSQL 18")
    if alteration.only and table.is_partitioned:
        raise Refused(f"{table} is partitioned, so its partitions must get the key too", "Leave out ONLY.")
    if target.is_unlogged and not table.is_unlogged:
        raise Refused(f"{target} is unlogged, and {table} is not")
    index = _referenced_index(target, constraint.target_columns)
    target_columns = constraint.target_columns or index.keys
    columns = list(constraint.keys.columns)
    require_matching(table, columns, target, list(target_columns))

    key = table.add_part("foreign key", _name(alteration, constraint, columns))
    key.keys, key.columns = columns, set(columns)
    key.target = target
    key.is_valid = constraint.is_valid
    key.is_deferred = "DEFERRED" in constraint.timing
    key.depend_on(target, *target_columns)
    key.depend_on(index)
    leaves = [member for member in table.with_partitions() if member.has_storage]
    unchecked = [leaf for leaf in leaves if leaf is table or not indexes.equal_part(key, leaf)]
    if table.is_partitioned and len(unchecked) < len(leaves):
        drops.lock_target(effects, target)  # a partition's own key is adopted
    if table.is_partitioned:
        indexes.copy_to_children(schema, key)
    if not key.is_valid or not has_values:
        return
    effects.add_work(Work.SCAN, unchecked, f"each row is checked against {key}", is_spared=True)
    foretell.needs_every_row(effects, unchecked, f"whether every row of {table} meets {key}")
    if can_validate_later:
        _validate_later(alteration, constraint, key)
        return
    for leaf in unchecked:
        step = Alteration(effects, leaf)
        _validate_later(step, constraint, key)
        alteration.before += step.call(step.text), *step.after


def _referenced_index(target: Relation, columns: tuple[str, ...]) -> TablePart:
    for name in columns:
        column_of(target, name)
    for index in target.parts_of(*INDEXES):
        is_usable = index.is_unique and index.is_plain and sorted(index.keys) == sorted(columns)
        if is_usable or (not columns and index.kind == "primary key"):
            return index
    wanted = f"unique index on ({quote.identifiers(columns)})" if columns else "primary key"
    raise Refused(f"{target} has no {wanted} for a foreign key to refer to", is_sure=False)


def require_matching(table: Relation, keys: list[str], target: Relation, others: list[str]) -> None:
    if len(keys) != len(others):
        raise Refused(f"the key does not have as many columns as that of {target}")
    for key, other in zip(keys, others, strict=True):
        column, referenced = table.columns[key], target.columns[other]
        own_type, wanted_type = column.type.stored, referenced.type.stored
        if UNKNOWN_TYPE not in (own_type, wanted_type) and own_type.type.category != wanted_type.type.category:
            raise Refused(f"{column} is {own_type}, and cannot refer to {referenced}, which is {wanted_type}")


def _add_key(alteration: Alteration, constraint: Constraint) -> None:
    effects, table, schema = alteration.effects, alteration.table, alteration.schema
    is_primary = constraint.kind == "primary"
    name = _name(alteration, constraint, [] if is_primary else list(constraint.keys.labels))
    if is_primary:
        _prepare_primary_key(alteration, list(constraint.keys.columns))
    if constraint.index_text or constraint.kind == "exclude":
        indexes.require_operator_classes(schema, table, constraint.keys, constraint.method)
    is_unique = constraint.kind != "exclude"
    index = indexes.NewIndex(name, constraint.keys, constraint.condition, is_unique, constraint.index_text)
    key = indexes.build(effects, table, index, _KINDS[constraint.kind], only=alteration.only)
    if constraint.kind == "exclude" or not constraint.index_text:
        advice = "PostgreSQL cannot build this one CONCURRENTLY, so choose a quiet time."
        effects.add_work(Work.INDEX, alteration.partitions, f"{key} is built", advice)
        foretell.needs_every_row(effects, alteration.partitions, f"whether every row of {table} meets {key}")
    else:
        _build_index_first(alteration, constraint, key)


def _build_index_first(alteration: Alteration, constraint: Constraint, key: TablePart) -> None:
    """The safer way to add a key: build its index CONCURRENTLY, then have the constraint adopt it."""
    effects, schema = alteration.effects, alteration.schema
    was_taken = key.name in effects.dropped_names
    words = "PRIMARY KEY" if constraint.kind == "primary" else "UNIQUE"
    for copy in key.family():
        if not copy.table.has_storage or copy.table not in effects.work:
            continue
        # An index of the same name may be there until this very statement drops it.
        built = schema.free_name(copy.table, [copy.name], "new") if was_taken else copy.name
        built = quote.identifier(built)
        sql = f"CREATE UNIQUE INDEX CONCURRENTLY {built} ON {copy.table.sql_name} {constraint.index_text}"
        alteration.before.append(SaferCall(sql, is_concurrent=True))
        adoption = f"ADD CONSTRAINT {copy} {words} USING INDEX {built} {constraint.timing}".strip()
        if copy is key:
            alteration.text = adoption
        else:
            alteration.before.append(Alteration(effects, copy.table).call(adoption))


def _adopt_index(alteration: Alteration, constraint: Constraint, index_name: str) -> None:
    table = alteration.table
    if table.is_partitioned:
        raise Refused(f"{table} is partitioned, and USING INDEX does not work on such a table")
    index = part_of(table, "index", index_name)
    if index.kind != "index" or not index.is_unique or not index.is_plain or not index.is_valid:
        raise Refused(f"{index} is not a valid, plain, unique index that no constraint has yet")
    if constraint.kind == "primary":
        _prepare_primary_key(alteration, index.keys)
    index.kind = _KINDS[constraint.kind]
    if constraint.name and constraint.name != index.name:
        alteration.schema.require_free((table.schema, constraint.name))
        alteration.schema.move(index, table.schema, constraint.name)


def _prepare_primary_key(alteration: Alteration, columns: list[str]) -> None:
    if alteration.table.parts_of("primary key"):
        raise Refused(f"{alteration.table} already has a primary key")
    for column in columns:
        not_null.set_not_null(alteration, SetNotNull(column))


def validate(alteration: Alteration, action: OtherAction) -> None:
    constraint = part_of(alteration.table, "constraint", action.subject[-1])
    if constraint.kind in INDEXES:
        raise Refused(f"{constraint} is a {constraint.kind}, which has nothing to validate")
    if constraint.is_valid:
        return
    if constraint.kind == "not-null constraint":
        constraint.not_null = set(constraint.keys)
    if constraint.target:
        alteration.effects.lock([constraint.target], Lock.ROW_SHARE)
    _check_rows(alteration, constraint)
    for copy in constraint.family():
        alteration.effects.lock([copy.table], alteration.lock)
        copy.is_valid = True


def alter(alteration: Alteration, action: OtherAction) -> None:
    constraint = part_of(alteration.table, "constraint", action.subject[-1])
    if "enforced" in action.words or "inherit" in action.words:
        alteration.effects.not_modelled("a change to whether a constraint is enforced or inherited")
    elif constraint.kind != "foreign key":
        raise Refused(f"{constraint} is not a foreign key")
    constraint.is_deferred = "deferred" in action.words


def drop(alteration: Alteration, action: OtherAction) -> None:
    table = alteration.table
    if "exists" in action.words[:4] and not table.part(action.subject[-1], *CONSTRAINTS):
        return
    constraint = part_of(table, "constraint", action.subject[-1])
    if constraint.parent:
        raise Refused(f"{constraint} is inherited", f"Drop it from {constraint.parent.table}.")
    if constraint.kind == "not-null constraint":
        alteration.effects.lock(alteration.family, alteration.lock)
        for member in alteration.family:
            member.columns[constraint.keys[0]].is_not_null = False
    if constraint.target:
        alteration.effects.lock([constraint.target], Lock.ACCESS_EXCLUSIVE)
    alteration.effects.dropped_names.add(constraint.name)
    drops.drop(alteration.effects, [constraint], cascade=action.words[-1] == "cascade")


def rename(alteration: Alteration, action: OtherAction) -> None:
    table = alteration.table
    constraint = part_of(table, "constraint", action.subject[-1])
    if table.part(action.new_name, *CONSTRAINTS):
        raise Refused(f"{table} already has constraint {quote.identifier(action.new_name)}")
    if constraint.kind in INDEXES:
        alteration.schema.require_free((table.schema, action.new_name))
    is_shared = constraint.kind in ("check", "not-null constraint")
    copies = list(constraint.family()) if is_shared else [constraint]
    for renamed in copies:
        alteration.effects.lock([renamed.table], alteration.lock)
        alteration.schema.move(renamed, renamed.schema, action.new_name)
