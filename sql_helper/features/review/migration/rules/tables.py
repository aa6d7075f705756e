"""The forms of ALTER TABLE that are about the table as a whole."""

from sql_helper.features.review.migration.effects import Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.rules.access import require_roles
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.schema import Missing, Refused, part_of
from sql_helper.sql.actions import OtherAction, RenameTable, SetRowSecurity

# The manual lists the storage parameters that take the weaker lock. These are the others.
_EXCLUSIVE_OPTIONS = {"user_catalog_table", "check_option", "security_barrier", "security_invoker"}


def rename(alteration: Alteration, action: RenameTable) -> None:
    _move(alteration, alteration.table.schema, action.new_name)


def set_schema(alteration: Alteration, action: OtherAction) -> None:
    alteration.schema.require_schema(action.subject[-1])
    if action.subject[-1] != alteration.table.schema:
        _move(alteration, action.subject[-1], alteration.table.name)


def _move(alteration: Alteration, schema: str, name: str) -> None:
    alteration.schema.require_free((schema, name), as_type=True)
    alteration.effects.loses_name(alteration.table, is_renamed=True)
    alteration.schema.move(alteration.table, schema, name)


def set_owner(alteration: Alteration, action: OtherAction) -> None:
    require_roles(alteration.effects, action.subject)


def switch_trigger(alteration: Alteration, action: OtherAction) -> None:
    if action.words[-1] in ("all", "user"):
        triggers = alteration.table.parts_of("trigger", "foreign key")
    else:
        triggers = [part_of(alteration.table, "trigger", action.subject[-1])]
    if any(trigger.is_inheritable for trigger in triggers):
        alteration.effects.lock(alteration.partitions, alteration.lock)


def switch_rule(alteration: Alteration, action: OtherAction) -> None:
    part_of(alteration.table, "rule", action.subject[-1])


def require_index(alteration: Alteration, action: OtherAction) -> None:
    if not action.subject:
        return
    table = alteration.table
    index = part_of(table, "index", action.subject[-1])
    if action.words[0] != "replica":
        return
    if not index.is_unique or not index.is_plain or not all(table.columns[key].is_not_null for key in index.keys):
        raise Refused(f"{index} is not a plain unique index on NOT NULL columns, as a replica identity must be")


def set_row_security(alteration: Alteration, action: SetRowSecurity) -> None:
    alteration.table.has_row_security = action.is_on
    alteration.effects.opened.append(alteration.table)


def set_options(alteration: Alteration, action: OtherAction) -> None:
    table = alteration.table
    if table.is_partitioned and action.words[0] == "set" and set(action.options) != {"toast"}:
        raise Refused(f"{table} is partitioned, and so has no storage parameters", "Set them on its partitions.")
    alteration.effects.not_checked("the names and values of storage parameters")
    if not _EXCLUSIVE_OPTIONS.isdisjoint(action.options):
        alteration.effects.lock([table], Lock.ACCESS_EXCLUSIVE)


def set_access_method(alteration: Alteration, action: OtherAction) -> None:
    method = "heap" if action.words[-1] == "default" else action.subject[-1]
    if method != alteration.table.access_method:
        alteration.effects.add_work(Work.REWRITE, [alteration.table], "SET ACCESS METHOD")
        alteration.effects.not_checked(f"whether the access method {method} exists")
    alteration.table.access_method = method


def set_tablespace(alteration: Alteration, action: OtherAction) -> None:
    tablespace = action.subject[-1]
    if tablespace not in alteration.schema.tablespaces:
        raise Missing("tablespace", action.subject)
    if tablespace != alteration.table.tablespace:
        alteration.effects.add_work(Work.REWRITE, [alteration.table], "SET TABLESPACE copies it")
    alteration.table.tablespace = tablespace


def set_logging(alteration: Alteration, action: OtherAction) -> None:
    table, is_unlogged = alteration.table, action.words[1] == "unlogged"
    if table.is_partitioned and alteration.schema.version >= 18:
        raise Refused(f"{table} is partitioned", "Change each of its partitions.")
    if is_unlogged == table.is_unlogged:
        return
    keys = table.incoming_keys() if is_unlogged else table.parts_of("foreign key")
    for key in keys:
        other = key.table if is_unlogged else key.target
        if other and other is not table and other.is_unlogged != is_unlogged:
            raise Refused(f"{key.title} would lead from a logged table to an unlogged one")
    alteration.effects.add_work(Work.REWRITE, [table], f"SET {action.words[1].upper()}")
    table.is_unlogged = is_unlogged


def set_type(alteration: Alteration, action: OtherAction) -> None:
    table = alteration.table
    if action.subject:
        row = alteration.schema.relation(action.subject, "composite type")
        if list(row.columns) != list(table.columns):
            raise Refused(f"{table} does not have the columns of {row}")
        table.depend_on(row)
    elif table.is_typed:
        table.forget_needs()
    else:
        raise Refused(f"{table} is not a typed table")
    table.is_typed = bool(action.subject)
