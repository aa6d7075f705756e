"""Partitions and inheritance."""

from sql_helper.features.review.migration import foretell
from sql_helper.features.review.migration.bounds import as_condition, overlap
from sql_helper.features.review.migration.effects import Effects, SaferCall, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import INDEXES, UNKNOWN_TYPE, Relation
from sql_helper.features.review.migration.rules import drops, indexes
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Refused
from sql_helper.sql import quote
from sql_helper.sql.actions import OtherAction
from sql_helper.sql.definitions import Bound

# Comparing each new partition with all the others would take quadratic time.
_MOST_NEW_SIBLINGS = 300


def add_partition(effects: Effects, parent: Relation, child: Relation, bound: Bound) -> None:
    """What CREATE TABLE … PARTITION OF and ATTACH PARTITION have in common."""
    if not parent.is_partitioned:
        raise Refused(f"{parent} is not partitioned")
    _require_room(effects, parent, bound)
    default = parent.default_partition
    if default:
        effects.lock(default.family(), Lock.ACCESS_EXCLUSIVE)
        advice = f"A valid CHECK on {default} that rules out the new bounds spares it the scan."
        effects.add_work(
            Work.SCAN, default.family(), "as the default, it must have no row of the new partition", advice
        )
        foretell.rows_out_of_place(effects, default, parent.partition_key or [], bound, must_be_inside=False)
    link(parent, child)
    child.bound = bound
    if bound.kind == "default":
        parent.default_partition = child
    for key in parent.incoming_keys():
        effects.lock([key.table], Lock.SHARE_ROW_EXCLUSIVE if effects.schema.version >= 15 else Lock.ACCESS_SHARE)
    for part in parent.parts_of(*INDEXES, "foreign key", "trigger", "check"):
        if part.kind == "trigger" and not part.is_inheritable:
            continue
        copied = [copy.table for copy in indexes.copy_down(effects.schema, part, child)]
        if part.kind in INDEXES:
            effects.add_work(Work.INDEX, copied, f"it has no index to match {part}", "Build one CONCURRENTLY first.")
        elif part.target and not copied:  # the partition's own key is adopted
            drops.lock_target(effects, part.target)
        elif part.target:
            effects.lock(part.target.with_partitions(), Lock.SHARE_ROW_EXCLUSIVE)
            effects.add_work(
                Work.SCAN, copied, f"each row is checked against {part}", "Add and validate that key first."
            )


def _require_room(effects: Effects, parent: Relation, bound: Bound) -> None:
    if bound.kind == "default":
        if parent.default_partition:
            raise Refused(f"{parent} already has the default partition {parent.default_partition}")
        return
    is_compared = parent.new_partitions < _MOST_NEW_SIBLINGS
    parent.new_partitions += 1
    siblings = parent.children if is_compared else {}
    for sibling in siblings:
        overlaps = overlap(bound, sibling.bound) if sibling.bound else False
        if overlaps:
            raise Refused(f"its bounds overlap those of {sibling}")
        if overlaps is None:
            is_compared = False
    if not is_compared:
        effects.not_checked(f"whether the bounds overlap those of another partition of {parent}")


def link(parent: Relation, child: Relation) -> None:
    parent.children[child] = None
    child.parents.append(parent)


def attach(alteration: Alteration, action: OtherAction) -> None:
    effects, parent = alteration.effects, alteration.table
    child = alteration.schema.relation(action.subject, "table", "foreign table")
    bound = action.bound or Bound("default")
    effects.lock(child.family(), Lock.ACCESS_EXCLUSIVE)
    effects.lock(parent.partitioned_ancestors(), Lock.ACCESS_SHARE)
    if child.parents or child in (parent, *parent.partitioned_ancestors()):
        raise Refused(f"{child} is already a partition or a child")
    _require_alike(effects, parent, child)
    extra = [name for name in child.columns if name not in parent.columns]
    if extra:
        raise Refused(f"{parent} has no column {quote.identifier(extra[0])}, which {child} has")
    is_only_partition = bound.kind == "default" and not parent.children
    add_partition(effects, parent, child, bound)
    for column in child.columns.values():
        column.is_local = False
    if not is_only_partition:
        _check_bounds(alteration, child, bound)


def _check_bounds(alteration: Alteration, child: Relation, bound: Bound) -> None:
    effects, key = alteration.effects, alteration.table.partition_key or []
    if any(check.is_valid and not check.parent and check.columns & set(key) for check in child.parts_of("check")):
        effects.not_checked(f"whether a CHECK on {child} implies its bounds, and so spares it a scan")
        return
    condition = as_condition(bound, key)
    effects.add_work(Work.SCAN, child.family(), "each row is checked against its bounds", is_spared=bool(condition))
    foretell.rows_out_of_place(effects, child, key, bound, must_be_inside=True)
    if condition:
        name = effects.schema.free_name(child, [], "bounds")
        before, after = Alteration(effects, child).proof(name, condition)
        alteration.before += before
        alteration.after.append(after)


def _require_alike(effects: Effects, parent: Relation, child: Relation) -> None:
    if child.has_unknown_columns:
        effects.not_checked(f"whether {child} has the columns of {parent}")
        return
    for name, column in parent.columns.items():
        own = child.columns.get(name)
        if not own:
            raise Refused(f"{child} has no column {quote.identifier(name)}, which {parent} has")
        if own.type != column.type and UNKNOWN_TYPE not in (own.type, column.type):
            raise Refused(f"{own} is {own.type}, but {column} is {column.type}")
        if column.is_not_null and not own.is_not_null:
            raise Refused(f"{own} must be NOT NULL, as {column} is")
    for check in parent.parts_of("check"):
        if check.is_inheritable and not child.part(check.name, "check"):
            raise Refused(f"{child} lacks {check.title}")


def detach(alteration: Alteration, action: OtherAction) -> None:
    effects, parent = alteration.effects, alteration.table
    child = alteration.schema.relation(action.subject)
    if child not in parent.children or not parent.is_partitioned:
        raise Refused(f"{child} is not a partition of {parent}")
    default = parent.default_partition
    if action.words[-1] == "concurrently":
        effects.runs_alone_as = "DETACH PARTITION CONCURRENTLY"
        if default:
            raise Refused(f"{parent} has a default partition, which rules out CONCURRENTLY")
    elif action.words[-1] == "finalize":
        effects.not_checked(f"whether {child} is half detached, as FINALIZE needs")
    else:
        effects.lock([parent, *filter(None, [default])], Lock.ACCESS_EXCLUSIVE)
        if not default and not parent.is_new:
            effects.safer = [SaferCall(f"{alteration.call(alteration.text).sql} CONCURRENTLY", is_concurrent=True)]
            effects.mendable.append(effects.note(f"DETACH PARTITION takes an {Lock.ACCESS_EXCLUSIVE} on {parent}"))
    effects.lock(child.family(), Lock.ACCESS_EXCLUSIVE)
    for key in parent.parts_of("foreign key"):
        if key.target:
            effects.lock(key.target.with_partitions(), Lock.SHARE_ROW_EXCLUSIVE)
    for key in parent.incoming_keys():
        effects.lock([key.table], Lock.ACCESS_EXCLUSIVE)
        effects.add_work(Work.SCAN, key.table.with_partitions(), f"no row may refer to {child}")
        foretell.needs_every_row(effects, key.table.with_partitions(), f"whether rows of {key.table} refer to {child}")
    child.parts = [part for part in child.parts if not (part.kind == "trigger" and part.parent)]
    child.leave(parent)


def inherit(alteration: Alteration, action: OtherAction) -> None:
    effects, child = alteration.effects, alteration.table
    parent = alteration.schema.relation(action.subject, "table", "foreign table")
    if parent.is_partitioned or parent.bound or child.is_partitioned or child.bound:
        raise Refused("partitioned tables and partitions take no part in inheritance")
    if parent in child.family() or parent in child.parents:
        raise Refused(f"{child} and {parent} are already related")
    effects.lock([parent], Lock.SHARE_UPDATE_EXCLUSIVE)
    effects.lock(child.family(), Lock.ACCESS_SHARE)
    _require_alike(effects, parent, child)
    link(parent, child)


def disinherit(alteration: Alteration, action: OtherAction) -> None:
    child, parent = alteration.table, alteration.schema.relation(action.subject)
    if parent not in child.parents or child.bound:
        raise Refused(f"{child} does not inherit from {parent}")
    alteration.effects.lock([parent], Lock.ACCESS_SHARE)
    child.leave(parent)
