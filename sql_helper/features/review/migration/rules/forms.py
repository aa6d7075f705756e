"""Every form of ALTER TABLE, in the order of its page in PostgreSQL's manual, with its lock and how far that reaches."""

from collections.abc import Callable
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.rules import columns, constraints, not_null, partitions, retype, tables
from sql_helper.features.review.migration.rules.alteration import Alteration
from sql_helper.sql import actions
from sql_helper.sql.actions import TableAction


class Reach(Enum):
    """Which tables get the lock, unless the statement says ONLY. A rule may lock more."""

    TABLE = auto()
    PARTITIONS = auto()
    DESCENDANTS = auto()


class Pass(IntEnum):
    """PostgreSQL carries out the actions of one statement in this order, whatever order they are written in."""

    DROP = auto()
    RETYPE = auto()
    ADD_COLUMN = auto()
    ADD_KEY = auto()
    OTHER = auto()


class Form(NamedTuple):
    lock: Lock
    reach: Reach
    rule: Callable[[Alteration, Any], None] | None = None
    order: Pass = Pass.OTHER


_ALL = Lock.ACCESS_EXCLUSIVE
_WRITES = Lock.SHARE_ROW_EXCLUSIVE
_DDL_ONLY = Lock.SHARE_UPDATE_EXCLUSIVE

# fmt: off
FORMS = {
    "add column":                   Form(_ALL,      Reach.TABLE,       columns.add, Pass.ADD_COLUMN),
    "drop column":                  Form(_ALL,      Reach.TABLE,       columns.drop, Pass.DROP),
    "column type":                  Form(_ALL,      Reach.DESCENDANTS, retype.change_type, Pass.RETYPE),
    "column set default":           Form(_ALL,      Reach.DESCENDANTS, columns.set_default),
    "column drop default":          Form(_ALL,      Reach.DESCENDANTS, columns.set_default, Pass.DROP),
    "column set not null":          Form(_ALL,      Reach.TABLE,       not_null.set_not_null),
    "column drop not null":         Form(_ALL,      Reach.DESCENDANTS, columns.drop_not_null, Pass.DROP),
    "column set expression":        Form(_ALL,      Reach.DESCENDANTS, columns.set_expression),
    "column drop expression":       Form(_ALL,      Reach.DESCENDANTS, columns.drop_expression, Pass.DROP),
    "column add generated":         Form(_ALL,      Reach.TABLE,       columns.add_identity),
    "column set":                   Form(_ALL,      Reach.TABLE,       columns.alter_identity),
    "column restart":               Form(_ALL,      Reach.TABLE,       columns.alter_identity),
    "column drop identity":         Form(_ALL,      Reach.TABLE,       columns.alter_identity, Pass.DROP),
    "column set statistics":        Form(_DDL_ONLY, Reach.DESCENDANTS, columns.require),
    "column set (":                 Form(_DDL_ONLY, Reach.TABLE,       columns.require),
    "column reset (":               Form(_DDL_ONLY, Reach.TABLE,       columns.require),
    "column set storage":           Form(_ALL,      Reach.DESCENDANTS, columns.require),
    "column set compression":       Form(_ALL,      Reach.TABLE,       columns.require),
    "column options":               Form(_ALL,      Reach.TABLE,       columns.require),
    "add check":                    Form(_ALL,      Reach.TABLE,       constraints.add),
    "add not":                      Form(_ALL,      Reach.DESCENDANTS, constraints.add),
    "add unique":                   Form(_ALL,      Reach.TABLE,       constraints.add, Pass.ADD_KEY),
    "add primary":                  Form(_ALL,      Reach.TABLE,       constraints.add, Pass.ADD_KEY),
    "add exclude":                  Form(_ALL,      Reach.TABLE,       constraints.add, Pass.ADD_KEY),
    "add foreign":                  Form(_WRITES,   Reach.PARTITIONS,  constraints.add),
    "alter constraint":             Form(_ALL,      Reach.PARTITIONS,  constraints.alter),
    "validate constraint":          Form(_DDL_ONLY, Reach.TABLE,       constraints.validate),
    "drop constraint":              Form(_ALL,      Reach.TABLE,       constraints.drop, Pass.DROP),
    "disable trigger":              Form(_WRITES,   Reach.TABLE,       tables.switch_trigger),
    "enable trigger":               Form(_WRITES,   Reach.TABLE,       tables.switch_trigger),
    "enable replica trigger":       Form(_WRITES,   Reach.TABLE,       tables.switch_trigger),
    "enable always trigger":        Form(_WRITES,   Reach.TABLE,       tables.switch_trigger),
    "disable rule":                 Form(_ALL,      Reach.TABLE,       tables.switch_rule),
    "enable rule":                  Form(_ALL,      Reach.TABLE,       tables.switch_rule),
    "enable replica rule":          Form(_ALL,      Reach.TABLE,       tables.switch_rule),
    "enable always rule":           Form(_ALL,      Reach.TABLE,       tables.switch_rule),
    "row level security":           Form(_ALL,      Reach.TABLE,       tables.set_row_security),
    "force row level security":     Form(_ALL,      Reach.TABLE),
    "no force row level security":  Form(_ALL,      Reach.TABLE),
    "cluster on":                   Form(_DDL_ONLY, Reach.TABLE,       tables.require_index),
    "set without cluster":          Form(_DDL_ONLY, Reach.TABLE),
    "set without oids":             Form(_ALL,      Reach.TABLE),
    "set access method":            Form(_ALL,      Reach.TABLE,       tables.set_access_method),
    "set tablespace":               Form(_ALL,      Reach.TABLE,       tables.set_tablespace),
    "set logged":                   Form(_ALL,      Reach.TABLE,       tables.set_logging),
    "set unlogged":                 Form(_ALL,      Reach.TABLE,       tables.set_logging),
    "set (":                        Form(_DDL_ONLY, Reach.TABLE,       tables.set_options),
    "reset (":                      Form(_DDL_ONLY, Reach.TABLE,       tables.set_options),
    "inherit":                      Form(_ALL,      Reach.TABLE,       partitions.inherit),
    "no inherit":                   Form(_ALL,      Reach.TABLE,       partitions.disinherit),
    "of":                           Form(_ALL,      Reach.TABLE,       tables.set_type),
    "not of":                       Form(_ALL,      Reach.TABLE,       tables.set_type),
    "owner to":                     Form(_ALL,      Reach.TABLE,       tables.set_owner),
    "replica identity":             Form(_ALL,      Reach.TABLE,       tables.require_index),
    "options":                      Form(_ALL,      Reach.TABLE),
    "rename column":                Form(_ALL,      Reach.DESCENDANTS, columns.rename),
    "rename constraint":            Form(_ALL,      Reach.TABLE,       constraints.rename),
    "rename to":                    Form(_ALL,      Reach.TABLE,       tables.rename),
    "set schema":                   Form(_ALL,      Reach.TABLE,       tables.set_schema),
    "attach partition":             Form(_DDL_ONLY, Reach.TABLE,       partitions.attach),
    "detach partition":             Form(_DDL_ONLY, Reach.TABLE,       partitions.detach),
}
# fmt: on

_NAMES = {
    actions.AddColumn: "add column",
    actions.DropColumn: "drop column",
    actions.ChangeType: "column type",
    actions.SetNotNull: "column set not null",
    actions.RenameColumn: "rename column",
    actions.RenameTable: "rename to",
    actions.SetRowSecurity: "row level security",
}
_MOST_WORDS = 5


def form_of(action: TableAction) -> Form | None:
    """The one that matches most of its words."""
    match action:
        case actions.AddConstraint(constraint):
            words: tuple[str, ...] = "add", constraint.kind
        case actions.AlterColumn():
            words = "column", *action.words
        case actions.OtherAction():
            words = action.words
        case _:
            return FORMS[_NAMES[type(action)]]
    openings = (" ".join(words[:length]) for length in range(_MOST_WORDS, 0, -1))
    return next((FORMS[opening] for opening in openings if opening in FORMS), None)
