"""Enums, domains and composite types."""

from collections.abc import Iterator

from sql_helper.features.review.migration import foretell, probes
from sql_helper.features.review.migration.effects import Effects, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import ENUM, Column, DataType, Relation
from sql_helper.features.review.migration.rules import columns, creations
from sql_helper.features.review.migration.rules.alter_table import alter_table
from sql_helper.features.review.migration.schema import Missing, Refused
from sql_helper.sql import quote
from sql_helper.sql.actions import AddConstraint, OtherAction, RenameTable, TableAction
from sql_helper.sql.commands import AlterTable
from sql_helper.sql.ddl import AlterEnum, CreateType, cut_name
from sql_helper.sql.definitions import Constraint

_SCANS_NOTHING = "A check that stays NOT VALID tests only new values, and scans nothing."


def create_type(effects: Effects, command: CreateType) -> None:
    schema = effects.schema
    place = schema.place_for(command.name)
    if command.attributes:
        creations.define_table(effects, creations.new_relation(effects, "composite type", place), command.attributes)
        return
    made = DataType("domain" if command.domain else "type", place[1], place[0])
    if command.labels is not None:
        made.category, made.labels = ENUM, list(command.labels)
        made.is_toastable = False
    elif command.domain:
        domain = command.domain
        made.base = columns.type_of(effects, domain.type)
        made.category, made.is_not_null = made.base.type.category, domain.is_not_null
        made.default_calls = domain.default.calls if domain.default else None
        made.depend_on(made.base.type)
        probes.check(effects, "a default", domain.default, None, made.base)
        for check in domain.constraints:
            probes.check_domain_condition(effects, check.condition, made.base)
            made.checks[_check_name(made, check)] = True
    else:
        effects.not_modelled("a base or range type")
    if command.labels is not None or command.domain:
        schema.require_free(place, as_type=True)
    schema.add(made)


def alter_enum(effects: Effects, command: AlterEnum) -> None:
    schema = effects.schema
    enum = schema.type(command.name)
    if not enum.is_enum:
        raise Refused(f"{enum} is not an enum")
    if command.new_label in enum.labels:
        if command.if_not_exists:
            return
        raise Refused(f"{enum} already has the value {quote.shown(command.new_label)}")
    for label in command.old_label, command.neighbour:
        if label is not None and label not in enum.labels:
            raise Missing("value", (label,), enum)
    schema.note_change(enum)
    enum.labels.append(command.new_label)
    if command.old_label is not None:
        enum.labels.remove(command.old_label)
        if not enum.is_new:
            effects.warn(f"clients that still use the value {quote.shown(command.old_label)} of {enum} break")
    elif not enum.is_new or schema.version < 17:
        schema.new_labels[command.new_label] = enum


def alter_type(effects: Effects, command: AlterTable) -> None:
    row = effects.schema.find(command.name)
    if not isinstance(row, Relation):
        _move(effects, effects.schema.type(command.name), command.actions[0])
    elif isinstance(command.actions[0], RenameTable | OtherAction):
        alter_table(effects, AlterTable("table", command.name, False, command.actions, False, command.texts))
    else:
        row.has_unknown_columns = True
        effects.not_modelled("a change to a composite type's attributes")


def _move(effects: Effects, moved: DataType, action: TableAction) -> None:
    match action:
        case RenameTable(new_name):
            place = moved.schema, new_name
        case OtherAction(["set", "schema", *_], name):
            effects.schema.require_schema(name[-1])
            place = name[-1], moved.name
        case OtherAction(["owner", *_]):
            return
        case _:
            effects.not_modelled(f"this form of ALTER {moved.kind.upper()}")
            return
    effects.schema.require_free(place, as_type=True)
    effects.schema.move(moved, *place)


def alter_domain(effects: Effects, command: AlterTable) -> None:
    domain = effects.schema.type(command.name)
    if not domain.base:
        raise Refused(f"{domain} is not a domain")
    action = command.actions[0]
    match action:
        case OtherAction(["set" | "drop" as verb, "default", *_]):
            domain.default_calls = action.expression.calls if verb == "set" else None
            probes.check(effects, "a default", action.expression, None, domain.base)
        case OtherAction(["drop", "not", "null"]):
            domain.is_not_null = False
        case OtherAction(["set", "not", "null"]) | AddConstraint(Constraint(kind="not")):
            if not domain.is_not_null:
                for column in _scan_columns(effects, domain):
                    foretell.nulls(effects, column.table, [column.table], column.name)
            domain.is_not_null = True
        case AddConstraint(check):
            probes.check_domain_condition(effects, check.condition, domain.base)
            _add_check(effects, domain, check)
        case OtherAction([verb, "constraint", *words], name, new_name):
            if name[-1] not in domain.checks and words[:2] != ["if", "exists"]:
                raise Missing("constraint", name, domain)
            domain.checks.pop(name[-1], None)
            if verb != "drop":
                domain.checks[new_name or name[-1]] = True
            if verb == "validate":
                _check_values(effects, domain)
        case other:
            _move(effects, domain, other)


def _add_check(effects: Effects, domain: DataType, check: Constraint) -> None:
    name = _check_name(domain, check)
    if name in domain.checks:
        raise Refused(f"{domain} already has constraint {quote.identifier(name)}")
    domain.checks[name] = check.is_valid
    if check.is_valid:
        _check_values(effects, domain)


def _check_name(domain: DataType, check: Constraint) -> str:
    names = (cut_name(f"{domain.name}_check{number or ''}") for number in range(len(domain.checks) + 1))
    return check.name or next((name for name in names if name not in domain.checks), domain.name)


def _check_values(effects: Effects, domain: DataType) -> None:
    for column in _scan_columns(effects, domain):
        foretell.needs_every_row(effects, [column.table], f"whether every value of {domain} meets the check")


def _scan_columns(effects: Effects, domain: DataType) -> list[Column]:
    found = [column for column in _columns_of(domain) if column.table.has_storage]
    for column in found:
        if column.type.is_array:
            raise Refused(f"{column} is an array of {domain}, which PostgreSQL cannot check")
        effects.lock([column.table], Lock.SHARE)
        effects.add_work(Work.SCAN, [column.table], f"{column} is of the domain {domain}", _SCANS_NOTHING)
    return found


def _columns_of(domain: DataType) -> Iterator[Column]:
    for user in domain.dependents:
        if isinstance(user, Column):
            yield user
        elif isinstance(user, DataType):
            yield from _columns_of(user)
