"""DROP: what goes with an object, what stands in its way, and which tables that locks."""

from collections.abc import Iterable, Iterator, Sequence

from sql_helper.features.review.migration.effects import Effects, SaferCall
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import RELATIONS, Column, Object, Relation, TablePart
from sql_helper.features.review.migration.schema import Missing, Refused, Schema, part_of
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.sql.commands import Drop, Signature
from sql_helper.sql.ddl import ROUTINES

_ON_A_TABLE = "trigger", "policy", "rule"
_MODELLED = *RELATIONS, *_ON_A_TABLE, *ROUTINES, "index", "type", "domain", "schema", "statistics"
_MOST_NAMED = 20


def drop_statement(effects: Effects, command: Drop) -> None:
    if not is_modelled(command):
        _drop_unmodelled(effects, command)
        return
    effects.runs_alone_as = "DROP INDEX CONCURRENTLY" if command.concurrently else ""
    targets = []
    for signature in command.signatures:
        try:
            targets.append(find_target(effects.schema, command, signature))
        except Missing:
            if not command.if_exists:
                raise
    drop(effects, targets, cascade=command.cascade)
    for target in targets:
        if isinstance(target, Relation) and target.kind == "table" and not target.is_new:
            effects.warn(f"the data in {target} is deleted for good", "Clients that still use it break.")
        elif isinstance(target, Relation):
            effects.loses_name(target)
    if command.noun == "index":
        _drop_indexes(effects, command, [target for target in targets if isinstance(target, TablePart)])


def is_modelled(command: Drop) -> bool:
    return command.noun in _MODELLED


def _drop_unmodelled(effects: Effects, command: Drop) -> None:
    if command.noun in ("database", "tablespace"):
        effects.runs_alone_as = f"DROP {command.noun.upper()}"
    if command.noun in ("database", "owned by") or command.cascade:
        effects.warn(f"DROP {command.noun.upper()} may delete data for good")
    effects.not_modelled(f"DROP {command.noun.upper()}")


def find_target(schema: Schema, command: Drop, signature: Signature) -> Object:
    noun, name = command.noun, signature.name
    found: Object | None = None
    if noun in RELATIONS:
        return schema.relation(name, noun)
    if noun in _ON_A_TABLE:
        return part_of(schema.relation(command.names[0]), noun, name[-1])
    if noun == "index":
        return schema.index(name)
    if noun == "schema":
        schema.require_schema(name[-1])
        return Object("schema", name[-1], dependents={member: set() for member in schema.members(name[-1])})
    if noun in ROUTINES:
        found = schema.find_routine(signature)
    elif noun == "statistics":
        found = schema.statistics.get(name[-1])
    else:
        row = schema.find(name)
        found = schema.relation(name, "composite type") if row else schema.find_type(name)
    if not found:
        raise Missing(noun, name)
    return found


def _drop_indexes(effects: Effects, command: Drop, indexes: Sequence[TablePart]) -> None:
    for index in indexes:
        if index.kind != "index":
            fix = f"ALTER TABLE {index.table.sql_name} DROP CONSTRAINT {index};"
            effects.would_fail(f"{index} belongs to a constraint", fix="" if index.parent or index.dependents else fix)
        elif index.parent:
            effects.would_fail(f"{index} is part of {index.parent.title}", "Drop that one.")
    if effects.failures:
        return
    is_partitioned = any(index.table.is_partitioned for index in indexes)
    names = (quote.qualified(index.schema, index.name) for index in indexes)
    one_by_one = [SaferCall(f"DROP INDEX CONCURRENTLY {name}", is_concurrent=True) for name in names]
    if command.concurrently:
        effects.locks = dict.fromkeys(effects.locks, Lock.SHARE_UPDATE_EXCLUSIVE)
        if is_partitioned or command.cascade:
            raise Refused("CONCURRENTLY works neither on a partitioned index nor with CASCADE", "Leave it out.")
        if len(command.signatures) > 1:
            effects.safer = one_by_one
            effects.mendable.append(effects.would_fail("CONCURRENTLY drops only one index at a time"))
    elif not is_partitioned and not command.cascade and any(not index.is_new for index in indexes):
        effects.safer = one_by_one
        effects.mendable.append(effects.note(f"DROP INDEX takes an {Lock.ACCESS_EXCLUSIVE} on {indexes[0].table}"))


def drop(effects: Effects, targets: Sequence[Object], *, cascade: bool) -> None:
    if not targets:
        return
    doomed = dict.fromkeys(_with_what_they_own(targets))
    in_the_way = _users_outside(doomed, doomed)
    doing = f"dropping {targets[0]}"
    if not cascade:
        refuse_for(effects, doing, in_the_way)
    taken_along: list[Object] = []
    while cascade and in_the_way:
        taken_along += in_the_way
        more = dict.fromkeys(_with_what_they_own(in_the_way))
        doomed.update(more)
        in_the_way = _users_outside(more, doomed)
    known = [user for user in taken_along if not user.is_new]
    if known:
        effects.report(Severity.CRITICAL, f"{doing} silently drops {_listed(known)}")
    for gone in doomed:
        _lock_for(effects, gone)
    for gone in doomed:
        if isinstance(gone, Relation) and gone.kind == "table":
            effects.loses_name(gone)
        forget(effects.schema, gone)


def refuse_for(effects: Effects, doing: str, users: Sequence[Object]) -> None:
    """Reports that these stand in the way, if there are any, with the statements that remove them."""
    if not users:
        return
    broken = _with_views_on_them(users)
    removals = [_removal(user) for user in broken]
    can_remove = all(removals) and len(removals) <= _MOST_NAMED and not any(user.is_new for user in broken)
    fix = f"{' '.join(removals)} -- first; then create again what is still wanted" if can_remove else ""
    is_unsure = effects.schema.is_in_doubt or all(user.has_guessed_needs for user in users)
    report = effects.may_fail if is_unsure else effects.would_fail
    report(f"{doing} breaks {_listed(broken)}", fix=fix)


def users_of(needed: Object) -> list[Object]:
    """What PostgreSQL drops along with it only under CASCADE."""
    if isinstance(needed, Column):
        return [user for user, columns in needed.table.dependents.items() if needed.name in columns]
    users = list(needed.dependents)
    if isinstance(needed, Relation):
        users += needed.incoming_keys()
        if not needed.is_partitioned:
            users += needed.children
    return users


def _users_outside(needed: Iterable[Object], doomed: dict[Object, None]) -> list[Object]:
    users = (user for one in needed for user in users_of(one))
    return [user for user in dict.fromkeys(users) if user not in doomed and not _is_copy(user)]


def _is_copy(user: Object) -> bool:
    """A partition's foreign key goes with that of its parent."""
    return isinstance(user, TablePart) and user.kind == "foreign key" and user.parent is not None


def _with_what_they_own(owners: Iterable[Object]) -> Iterator[Object]:
    for owner in owners:
        yield owner
        if isinstance(owner, Relation):
            partitions = owner.children if owner.is_partitioned else ()
            yield from _with_what_they_own([*partitions, *owner.sequences, *filter(None, [owner.row_type])])
            yield from (*owner.parts, *owner.columns.values())
        elif isinstance(owner, Column):
            yield from owner.sequences
            for part in owner.table.parts:
                if owner.name in part.columns and part.kind != "trigger":
                    yield from part.family()
        elif isinstance(owner, TablePart):
            yield from owner.family()
            column = owner.table.columns.get(owner.name) if owner.kind == "default" else None
            if column and column.generated:
                yield from _with_what_they_own([column])


def _with_views_on_them(users: Sequence[Object]) -> list[Object]:
    """These and the views built on them, in an order in which they can be dropped."""
    ordered: dict[Object, None] = {}
    seen = set()

    def visit(user: Object) -> None:
        if user in seen:
            return
        seen.add(user)
        if user.kind.endswith("view"):
            for other in user.dependents:
                visit(other)
        ordered[user] = None

    for user in users:
        visit(user)
    return list(ordered)


def _removal(user: Object) -> str:
    """The statement that drops it. Empty where that would lose data, or its name is not enough."""
    if isinstance(user, Relation) and user.kind.endswith("view"):
        return f"DROP {user.kind.upper()} {user.sql_name};"
    if isinstance(user, TablePart) and user.kind in _ON_A_TABLE and not user.parent:
        return f"DROP {user.kind.upper()} {user} ON {user.table.sql_name};"
    if isinstance(user, TablePart) and user.kind == "foreign key":
        return f"ALTER TABLE {user.table.sql_name} DROP CONSTRAINT {user};"
    return ""


def _listed(objects: Sequence[Object]) -> str:
    rest = f" and {len(objects) - _MOST_NAMED} more" if len(objects) > _MOST_NAMED else ""
    return ", ".join(one.title for one in objects[:_MOST_NAMED]) + rest


def _lock_for(effects: Effects, gone: Object) -> None:
    if isinstance(gone, Relation):
        effects.lock([gone], Lock.ACCESS_EXCLUSIVE)
        for parent in gone.partitioned_ancestors()[:1]:
            effects.lock([parent, *filter(None, [parent.default_partition])], Lock.ACCESS_EXCLUSIVE)
    elif isinstance(gone, TablePart | Column):
        effects.lock([gone.table], Lock.SHARE_UPDATE_EXCLUSIVE if gone.kind == "statistics" else Lock.ACCESS_EXCLUSIVE)
    if isinstance(gone, TablePart) and gone.target and not gone.parent:
        lock_target(effects, gone.target)


def lock_target(effects: Effects, target: Relation) -> None:
    """Dropping a foreign key drops its triggers on the table that it refers to, and on that table's partitions."""
    with_triggers = (one for one in target.with_partitions() if one.has_storage or effects.schema.version >= 15)
    effects.lock(with_triggers, Lock.ACCESS_EXCLUSIVE)


def forget(schema: Schema, gone: Object) -> None:
    """Takes it out of the model."""
    if gone.is_dropped:
        return
    gone.is_dropped = True
    gone.forget_needs()
    schema.remove(gone)
    if gone.kind == "schema":
        schema.schemas.discard(gone.name)
    elif isinstance(gone, TablePart) and not gone.table.is_dropped:
        gone.table.parts.remove(gone)
    elif isinstance(gone, Column) and not gone.table.is_dropped:
        del gone.table.columns[gone.name]
    elif isinstance(gone, Relation):
        if gone.owner:
            gone.owner.sequences.pop(gone, None)
        for parent in list(gone.parents):
            if not parent.is_dropped:
                gone.leave(parent)
