"""Checks for SQL that runs and gives the wrong answer. Every module here is a rule.

A rule has `check(frame)`, which yields faults, and suspicions for a look at the data to settle. With
`JUDGES_VIEWS = True` it is applied to the definitions of the views that a statement reads too.

It has examples on the demo's shop and `tests/answers/extras.sql`, which the tests run as reads and through review_sql.
`BAD` must be flagged by both, `BAD_IN_REVIEW` and `BAD_IN_A_READ` by that one alone, and `GOOD` by neither. A fix must
run, give other rows, and be flagged no more.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from sql_helper.caching import cached


@cached()
def all_rules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]


def name_of(rule: ModuleType) -> str:
    return rule.__name__.rpartition(".")[2]
