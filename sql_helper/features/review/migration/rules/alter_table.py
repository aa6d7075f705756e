"""ALTER TABLE as a whole, and ALTER VIEW and ALTER SEQUENCE, which share its forms."""

from collections.abc import Sequence

from sql_helper.features.review.migration.effects import Effects, SaferCall
from sql_helper.features.review.migration.model import Relation, TablePart
from sql_helper.features.review.migration.rules import indexes, retype
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.features.review.migration.rules.creations import own_sequence
from sql_helper.features.review.migration.rules.forms import Form, Pass, Reach, form_of
from sql_helper.sql.actions import ChangeType, OtherAction, RenameTable, TableAction
from sql_helper.sql.commands import AlterTable


def alter_table(effects: Effects, command: AlterTable) -> None:
    found = effects.schema.find(command.name)
    if command.if_exists and not found:
        return
    if command.name == ("all",) and not found:
        effects.not_modelled("ALL IN TABLESPACE")
        return
    if isinstance(found, TablePart):
        indexes.alter_index(effects, command)
        return
    # ALTER TABLE takes a relation of any kind, and the other statements only their own.
    kinds = [] if command.noun == "table" else [command.noun]
    table = effects.schema.relation(command.name, *kinds)
    forms = [form for form in map(form_of, command.actions) if form]
    if len(forms) < len(command.actions) or not forms:
        effects.not_modelled("this form of ALTER")
        return
    if table in effects.schema.pending_checks:
        advice = "Put SET CONSTRAINTS ALL IMMEDIATE before it, or change the rows in another call."
        effects.may_fail(f"the rows that changed earlier leave deferred checks pending on {table}", advice)

    for action in command.actions:
        if isinstance(action, ChangeType):
            retype.check_using(effects, table, action)
    lock = max(form.lock for form in forms)
    alterations = [Alteration(effects, table, lock, command.only, text) for text in command.texts]
    steps = sorted(zip(forms, command.actions, alterations, strict=True), key=lambda step: step[0].order)
    for form, action, alteration in steps:
        _carry_out(form, action, alteration)
    if any(one.before or one.after or one.text != text for one, text in zip(alterations, command.texts, strict=True)):
        changes_columns = any(form.order in (Pass.RETYPE, Pass.ADD_COLUMN) for form in forms)
        effects.safer = _safer_calls(alterations, changes_columns=changes_columns)


def _carry_out(form: Form, action: TableAction, alteration: Alteration) -> None:
    alteration.effects.lock([alteration.table], alteration.lock)
    if form.reach is Reach.PARTITIONS:
        alteration.effects.lock(alteration.partitions, alteration.lock)
    elif form.reach is Reach.DESCENDANTS:
        alteration.effects.lock(alteration.family, alteration.lock)
    if form.rule:
        form.rule(alteration, action)


def _safer_calls(alterations: Sequence[Alteration], *, changes_columns: bool) -> list[SaferCall]:
    """The actions stay in one statement, unless what prepares one of them may need another's column."""
    before: list[SaferCall] = []
    after: list[SaferCall] = []
    together = []
    for one in alterations:
        if one.before and changes_columns:
            after += *one.before, one.call(one.text)
        else:
            before += one.before
            together.append(one.text)
        after += one.after
    return [*before, alterations[0].call(", ".join(together)), *after]


def alter_sequence(effects: Effects, command: AlterTable) -> None:
    if command.if_exists and not effects.schema.find(command.name):
        return
    sequence = effects.schema.relation(command.name, "sequence")
    match command.actions:
        case [RenameTable() | OtherAction(["set", "schema", *_])]:
            alter_table(effects, command)
        case [OtherAction(["owned", *_], column)]:
            _disown(sequence)
            own_sequence(effects, sequence, column)
        case [OtherAction(words)] if {"as", "maxvalue"}.intersection(words):
            sequence.is_narrow = False


def _disown(sequence: Relation) -> None:
    if sequence.owner:
        sequence.owner.sequences.pop(sequence, None)
    sequence.owner = None
