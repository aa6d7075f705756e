"""What the guard holds against a single object, and how it says so."""

from enum import Flag, auto
from typing import get_args

from sql_helper.caching import cached
from sql_helper.errors import Code, Error
from sql_helper.sql import bodies, compiled
from sql_helper.sql.facts import BackslashFact, ChangeFact, Fact, ForeignFact, FunctionFact
from sql_helper.sql.outline import ROW_CHANGES
from sql_helper.sql.tokens import tokenize
from sql_helper.sql.uses import ChangeKind

Path = tuple[Fact, ...]
"""How a statement comes to an object: from what it names, down to that object."""

_UNDONE_BY_ROLLBACK = ROW_CHANGES | {"notify", "lock"}
_NEVER_THE_OWNERS_CHOICE = {"truncate", "alter", "copy", "load"}
_PIVOT = (
    "Pivot with one aggregate for each column: SELECT name, sum(value) FILTER (WHERE kind = 'a') AS a, … GROUP BY name."
)


class Policy(Flag):
    READ = auto()
    WRITE = auto()
    """Also lets through whatever a rollback undoes, and the use of sequences."""
    DRY_RUN = auto()
    BLOCK = auto()
    """With one of the last two, for a DO block. Code that cannot be checked passes, as a person is asked about it."""


def find(fact: Fact, policy: Policy) -> str | None:
    """Its fault, as the end of a sentence about it."""
    match fact:
        case FunctionFact(is_believed=True):
            return None
        case FunctionFact(is_compiled=True):
            return _of_compiled_function(fact, policy)
        case FunctionFact():
            return _of_source(fact, policy)
        case ForeignFact(runs_program=True):
            return "runs a program on the database server"
        case ChangeFact(has_foreign_table=True):
            return "changes a foreign table, whose server commits by itself"
        case BackslashFact():
            return "has another meaning here, because standard_conforming_strings is off"
    return None


def passes_unseen(path: Path, policy: Policy) -> bool:
    """Whether an object that has a fault may run all the same."""
    fact = path[-1]
    if Policy.BLOCK in policy and isinstance(fact, FunctionFact):
        return not fact.is_compiled or fact.name == "set_config"
    return _is_owners_choice(path)


def _is_owners_choice(path: Path) -> bool:
    """Triggers, defaults and checks come with the table. They are refused only for what they are known to do."""
    *before, fact = path
    if not any(isinstance(step, ChangeFact) for step in before):
        return False
    if not isinstance(fact, FunctionFact):
        return isinstance(fact, BackslashFact)
    if fact.is_compiled:
        return fact.name == "set_config"
    verbs = _verbs(fact)
    if verbs is None or _NEVER_THE_OWNERS_CHOICE.intersection(verbs):
        return False
    # One that creates and drops is using a scratch table.
    return "drop" not in verbs or "create" in verbs


def refusal(path: Path, fault: str, policy: Policy) -> Error:
    *before, culprit = path
    error = Error(Code.NOT_READ_ONLY if policy is Policy.READ else Code.WRITE_NOT_ALLOWED, f"{culprit} {fault}")
    if before:
        error.detail = f"It is reached through {', then '.join(map(str, before))}."
    functions = [fact for fact in path if isinstance(fact, FunctionFact)]
    # Vouching for the user's own wrapper opens less than vouching for what it calls.
    wrappers = [function for function in functions if not function.is_shipped] or functions
    if wrappers:
        function = wrappers[-1]
        name = function.name if function.schema == "pg_catalog" else f"{function.schema}.{function.name}"
        instead = _PIVOT if function.name.startswith("crosstab") else "Leave it out."
        error.next_step = f"{instead} If it is safe, the server's owner can add {name} to SQL_HELPER_ALLOW_FUNCTIONS."
    elif isinstance(culprit, BackslashFact):
        error.code = Code.INVALID_ARGUMENT
        error.next_step = r"Pass the text in params, or write it as E'…' with \\ for each backslash."
    else:
        error.next_step = "Leave it out."
    return error


def _of_compiled_function(function: FunctionFact, policy: Policy) -> str | None:
    if policy is not Policy.READ and function.is_shipped and function.name in compiled.FINE_IN_WRITES:
        outlasts_dry_run = Policy.DRY_RUN in policy and function.name == "setval"
        return "is not undone by a rollback" if outlasts_dry_run else None
    if compiled.is_harmless(function.name, volatile=function.is_volatile, shipped=function.is_shipped):
        return None
    if compiled.RUNS_GIVEN_SQL.fullmatch(function.name):
        return "runs SQL that it is given as text or by name, which cannot be checked"
    if policy is Policy.READ:
        return "may change data, settings or locks, or reach the server's files or other sessions"
    return "may have an effect that the transaction does not cover"


def _of_source(function: FunctionFact, policy: Policy) -> str | None:
    if function.has_old_strings:
        return "sets standard_conforming_strings off, and so cannot be checked"
    if function.language not in ("sql", "plpgsql"):
        return f"is written in {function.language}, which cannot be checked"
    verbs = _verbs(function)
    if verbs is None:
        return "has a body that cannot be read"
    for verb in verbs:
        if verb == "execute":
            return "builds SQL as it runs (EXECUTE), which cannot be checked"
        if verb not in bodies.READS and (policy is Policy.READ or verb not in _UNDONE_BY_ROLLBACK):
            return f"runs {verb.upper()}"
    return None


def _verbs(function: FunctionFact) -> list[str] | None:
    """Those of the commands that it runs. None if its text cannot be lexed."""
    if function.body is None:
        return [target.kind for target in function.leads_to if target.kind in get_args(ChangeKind)]
    return _verbs_in_text(function.body, function.language)


@cached(most=2048)
def _verbs_in_text(body: str, language: str) -> list[str] | None:
    try:
        return list(bodies.verbs(tokenize(body), language))
    except Error:
        return None
