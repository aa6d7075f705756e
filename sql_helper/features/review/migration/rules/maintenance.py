"""LOCK, VACUUM, ANALYZE, CLUSTER, REINDEX and REFRESH."""

from sql_helper.features.review.migration.effects import Effects, SaferCall, Work, under_views
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import INDEXES, Relation
from sql_helper.features.review.migration.schema import Refused, part_of
from sql_helper.sql import quote
from sql_helper.sql.commands import Rebuild
from sql_helper.sql.ddl import LockTables, Maintain


def lock(effects: Effects, command: LockTables) -> None:
    mode = Lock[command.mode.upper().replace(" ", "_")]
    for name, only in command.tables:
        named = effects.schema.relation(name, "table", "view")
        for table in under_views([named]):
            if table.kind in ("table", "view"):
                effects.lock(table.family(only=only), mode)
        if mode.blocks_writes and not named.is_new:
            effects.warn(f"LOCK holds the {mode} on {named} until the transaction ends")


def maintain(effects: Effects, command: Maintain) -> None:
    verb = command.verb.upper()
    is_concurrent = "concurrently" in command.options
    is_of_many = not command.names or command.noun in ("schema", "database", "system")
    if verb == "VACUUM" or is_concurrent or (is_of_many and verb != "ANALYZE"):
        effects.runs_alone_as = f"{verb} CONCURRENTLY" if is_concurrent else verb
    if is_of_many:
        if "full" in command.options or (verb in ("CLUSTER", "REINDEX") and not is_concurrent):
            effects.warn(f"{verb} blocks each table in turn, for as long as it works on it")
        effects.not_checked(f"which tables {verb} goes through")
    elif verb == "REINDEX":
        _reindex(effects, command, is_concurrent=is_concurrent)
    else:
        for name in command.names:
            _go_through(effects, effects.schema.relation(name), command)


def _go_through(effects: Effects, table: Relation, command: Maintain) -> None:
    if command.verb != "cluster" and "full" not in command.options:
        effects.lock(table.with_partitions(), Lock.SHARE_UPDATE_EXCLUSIVE)
        return
    if command.index:
        part_of(table, "index", command.index)
    elif command.verb == "cluster":
        effects.not_checked(f"whether {table} has an index to be clustered on")
    if table.is_partitioned:
        effects.runs_alone_as = effects.runs_alone_as or "CLUSTER of a partitioned table"
    effects.lock(table.with_partitions(), Lock.ACCESS_EXCLUSIVE)
    why = "CLUSTER" if command.verb == "cluster" else "VACUUM FULL"
    effects.add_work(Work.REWRITE, table.with_partitions(), why, "The pg_repack extension does without that lock.")


def _reindex(effects: Effects, command: Maintain, *, is_concurrent: bool) -> None:
    name = command.names[0]
    if command.noun == "index":
        indexes = [effects.schema.index(name)]
        table = indexes[0].table
    else:
        table = effects.schema.relation(name, "table", "materialized view")
        indexes = table.parts_of(*INDEXES)
    if table.is_partitioned:
        effects.runs_alone_as = effects.runs_alone_as or "REINDEX of a partitioned table"
    members = table.with_partitions()
    effects.lock(members, Lock.SHARE_UPDATE_EXCLUSIVE if is_concurrent else Lock.SHARE)
    indexed = (member for member in members if member.parts_of(*INDEXES))
    effects.add_work(
        Work.REINDEX, indexed, "REINDEX also locks the index, which reads of the table wait for", is_spared=True
    )
    can_be_concurrent = all(index.kind != "exclusion constraint" for index in indexes)
    if is_concurrent and command.noun == "index" and not can_be_concurrent:
        raise Refused("the index of an exclusion constraint cannot be rebuilt CONCURRENTLY")
    if can_be_concurrent and not is_concurrent and "tablespace" not in command.options:
        effects.safer = [
            SaferCall(f"REINDEX {command.noun.upper()} CONCURRENTLY {quote.dotted(name)}", is_concurrent=True)
        ]


def refresh(effects: Effects, command: Rebuild) -> None:
    view = effects.schema.relation(command.name, "materialized view")
    has_key = any(index.is_unique and index.is_plain and index.is_valid for index in view.parts_of("index"))
    can_be_concurrent = has_key and view.is_populated and not command.with_no_data
    effects.lock([view], Lock.EXCLUSIVE if command.concurrently else Lock.ACCESS_EXCLUSIVE)
    if command.concurrently and not can_be_concurrent:
        raise Refused(f"CONCURRENTLY needs {view} to be filled, and to have a unique index on plain columns")
    view.is_populated = not command.with_no_data
    if command.with_no_data:
        effects.add_work(Work.EMPTY, [view], "WITH NO DATA")
        return
    effects.reads((table for table in view.needs if isinstance(table, Relation)), f"{view} is filled from it")
    if not command.concurrently:
        advice = "" if has_key else "With a unique index on it, REFRESH … CONCURRENTLY lets reads go on."
        effects.add_work(Work.REWRITE, [view], "REFRESH fills it anew", advice, is_spared=True)
    if can_be_concurrent and not command.concurrently:
        effects.safer = [SaferCall(f"REFRESH MATERIALIZED VIEW CONCURRENTLY {view.sql_name}")]
