"""Checks for SQL that runs and gives the wrong answer. Every module here is a rule.

A rule has `check(frame)`, which yields findings, and examples on the demo's shop that one test runs: `BAD` must be
flagged, with a fix that gives other rows, and `GOOD` must not be.
"""

import pkgutil
from importlib import import_module
from types import ModuleType


def all_rules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
