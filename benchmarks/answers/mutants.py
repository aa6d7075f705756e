"""Chooses a right query's mutants."""

import random
from collections.abc import Sequence
from enum import StrEnum

from benchmarks.answers import join_mutants, value_mutants
from benchmarks.answers.database import Columns
from benchmarks.answers.schemas import Child
from benchmarks.answers.syntax import Statement


class Kind(StrEnum):
    CASE = "text value's case"
    SPELLING = "text value's spelling"
    DROPPED_CONDITION = "dropped join condition"
    WRONG_CONDITION = "wrong join condition"
    ADDED_CHILD = "added child table"
    SHIFTED_YEAR = "shifted year"


def mutate(sql: str, columns: Columns, children: Sequence[Child], seed: int) -> dict[Kind, str]:
    """One mutant of each kind that applies, whether or not a check could catch it."""
    statement = Statement(sql)
    candidates = {
        Kind.CASE: list(value_mutants.wrong_case(statement)),
        Kind.SPELLING: list(value_mutants.wrong_spelling(statement)),
        Kind.DROPPED_CONDITION: list(join_mutants.dropped_condition(statement)),
        Kind.WRONG_CONDITION: list(join_mutants.wrong_condition(statement, columns)),
        Kind.ADDED_CHILD: list(join_mutants.added_child(statement, children)),
        Kind.SHIFTED_YEAR: list(value_mutants.shifted_year(statement)),
    }
    # Seeded by the query too, so that adding one query leaves the mutants of the others as they were.
    chance = random.Random(f"{seed} {sql}")
    return {kind: chance.choice(mutants) for kind, mutants in candidates.items() if mutants}
