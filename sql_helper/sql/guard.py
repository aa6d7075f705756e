"""Decides whether SQL could have a side effect, by following its names through the catalog's facts.

docs/safety.md states the promise. `sql/faults.py` says what is wrong with a single object.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import get_args

from sql_helper.caching import cached
from sql_helper.errors import Error
from sql_helper.sql import compiled, faults
from sql_helper.sql.facts import (
    ChangeFact,
    Fact,
    Facts,
    ForeignFact,
    FunctionFact,
    ObjectId,
    OperatorOrCastFact,
    RelationFact,
)
from sql_helper.sql.faults import Path
from sql_helper.sql.faults import Policy as Policy
from sql_helper.sql.tokens import tokenize
from sql_helper.sql.uses import OWN_SCHEMA, SEARCH_PATH, ChangeKind, Name, Use, changes, scan

# A cast has no name, so every statement asks for those that users have made.
_CASTS = Use(Name("cast", SEARCH_PATH, ""))
_CHANGE_KINDS = get_args(ChangeKind)
_SCHEMA_IN_PATH = re.compile(r'"((?:[^"]|"")*)"|([^,\s]+)')


@dataclass
class Verdict:
    names: set[Name] = field(default_factory=set)
    """It is final only if the facts covered all of these."""
    objects: set[ObjectId] = field(default_factory=set)
    """It holds for as long as these and the names keep their versions."""
    refusal: Error | None = None
    refused_name: str = ""
    """The name in the statement that leads to what is refused."""
    types: set[int] = field(default_factory=set)
    """Those that its result's columns are likely to have."""
    runs_users_code: bool = False
    """It reaches a view, a policy, a domain or a function that someone could redefine."""
    runs_users_functions: bool = False
    reads_a_view: bool = False
    volatile_names: set[str] = field(default_factory=set)
    """The functions and views in the statement that could give or do something else if they ran twice."""
    runs_unseen_code: bool = False
    """Such as a trigger that cannot be checked, which passes as the choice of its table's owner."""
    may_leave_anything: bool = False
    """It runs a function that the server's owner vouches for, or one that defines a setting."""
    changes: list[Path] = field(default_factory=list)
    """The ways in which it may change a relation's rows or a sequence."""
    changes_more_rows: bool = False
    """Than the statement's own count shows."""
    changes_unknown_tables: bool = False
    """It may, besides those in `changes`."""

    @property
    def changed_relations(self) -> list[ChangeFact]:
        return [path[-1] for path in self.changes if isinstance(path[-1], ChangeFact)]

    @property
    def has_rules(self) -> bool:
        return any(relation.has_rules for relation in self.changed_relations)


def judge(uses: Iterable[Use], facts: Facts, allowed: Collection[str], policy: Policy) -> Verdict:
    """`allowed` are the functions that the server's owner vouches for."""
    return _Walk(facts, allowed, policy).run([*uses, _CASTS])


class _Walk:
    """Goes breadth first, so that a refusal shows the shortest way to its cause."""

    def __init__(self, facts: Facts, allowed: Collection[str], policy: Policy) -> None:
        self._facts = facts
        self._allowed = allowed
        self._policy = policy
        self._verdict = Verdict()
        self._queue: deque[Path] = deque()
        self._seen: set[tuple[ObjectId, frozenset[str]]] = set()
        self._row_types: set[int] = set()
        self._waiting_for_types: list[tuple[ObjectId, Path]] = []

    def run(self, uses: Iterable[Use]) -> Verdict:
        for use in uses:
            self._follow(use, ())
        self._admit_operators_and_casts()
        while self._queue and not self._verdict.refusal:
            self._examine(self._queue.popleft())
            if not self._queue:
                self._admit_operators_and_casts()
        return self._verdict

    def _follow(self, use: Use, path: Path) -> None:
        self._verdict.names.add(use.name)
        for meant in self._facts.meanings.get(use.name, ()):
            fact = self._facts.objects.get(meant)
            if isinstance(fact, OperatorOrCastFact):
                self._verdict.objects.add(meant)
                self._waiting_for_types.append((meant, path))
            elif isinstance(fact, FunctionFact) and not _can_be_called(fact, use):
                self._verdict.objects.add(meant)
            else:
                self._reach(meant, path)

    def _reach(self, target: ObjectId, path: Path) -> None:
        verdict = self._verdict
        if target.kind == "type":
            verdict.types.add(target.oid)
        if target.kind in _CHANGE_KINDS and path:
            verdict.changes_more_rows = True
        fact = self._facts.objects.get(target)
        visit = target, _schemas_set_on(path)
        if fact and visit not in self._seen:
            self._seen.add(visit)
            verdict.objects.add(target)
            self._queue.append((*path, fact))

    def _admit_operators_and_casts(self) -> None:
        """An operator or a cast counts once the types that it needs have come up."""
        at_hand = self._verdict.types | self._row_types
        waiting, self._waiting_for_types = self._waiting_for_types, []
        for target, path in waiting:
            fact = self._facts.objects[target]
            if isinstance(fact, OperatorOrCastFact) and at_hand.issuperset(fact.needs_types):
                self._reach(target, path)
            else:
                self._waiting_for_types.append((target, path))

    def _examine(self, path: Path) -> None:
        verdict, fact = self._verdict, path[-1]
        if self._is_allowed(fact):
            verdict.may_leave_anything = verdict.runs_users_functions = True
            verdict.changes_more_rows = verdict.changes_unknown_tables = True
            self._note_volatile(path)
            return
        fault = faults.find(fact, self._policy)
        if fault and not faults.passes_unseen(path, self._policy):
            verdict.refusal = faults.refusal(path, fault, self._policy)
            verdict.refused_name = path[0].name
            return
        if isinstance(fact, FunctionFact):
            self._note_unseen_effects(fact, path, has_fault=bool(fault))
        if isinstance(fact, ChangeFact) or (isinstance(fact, FunctionFact) and fact.name in compiled.FINE_IN_WRITES):
            verdict.changes.append(path)
        if _is_users_code(path):
            verdict.runs_users_code = True
        if isinstance(fact, RelationFact):
            verdict.types.update(fact.column_types)
            verdict.reads_a_view |= fact.noun == "view"
            self._row_types.add(fact.row_type)
        for target in fact.leads_to:
            self._reach(target, path)
        if isinstance(fact, FunctionFact) and fact.body:
            in_a_write = self._policy is not Policy.READ
            for use in _uses_in_body(fact.body, fact.language, _schemas_set_on(path), in_a_write):
                self._follow(use, path)

    def _note_unseen_effects(self, function: FunctionFact, path: Path, *, has_fault: bool) -> None:
        verdict = self._verdict
        is_compiled_trigger = function.language == "c" and isinstance(path[0], ChangeFact)
        if has_fault or is_compiled_trigger:
            verdict.changes_more_rows = verdict.changes_unknown_tables = True
        if has_fault:
            verdict.runs_unseen_code = True
        if has_fault or is_compiled_trigger or not function.is_shipped:
            verdict.runs_users_functions = True
        if function.is_volatile:
            self._note_volatile(path)
        if function.name == "set_config":
            verdict.may_leave_anything = True

    def _note_volatile(self, path: Path) -> None:
        if not isinstance(path[0], ChangeFact):
            self._verdict.volatile_names.add(path[0].name)

    def _is_allowed(self, fact: Fact) -> bool:
        names = fact.name, f"{fact.schema}.{fact.name}"
        return isinstance(fact, FunctionFact) and any(name in self._allowed for name in names)


def _is_users_code(path: Path) -> bool:
    fact = path[-1]
    if isinstance(fact, ForeignFact):
        return False
    is_users_function = isinstance(fact, FunctionFact) and not fact.is_shipped
    return is_users_function or fact.noun == "view" or len(path) > 1


def _can_be_called(function: FunctionFact, use: Use) -> bool:
    if use.on_row and not function.takes_row:
        return False
    if use.arguments is None or function.least_arguments is None:
        return True
    is_too_many = function.most_arguments is not None and use.arguments > function.most_arguments
    return use.arguments >= function.least_arguments and not is_too_many


def schemas_in_path(search_path: str) -> list[str]:
    return [quoted.replace('""', '"') or bare.lower() for quoted, bare in _SCHEMA_IN_PATH.findall(search_path)]


def _schemas_set_on(path: Path) -> frozenset[str]:
    """Those in which a bare name may be found, besides the session's, under the functions on the way here."""
    functions = [fact for fact in path if isinstance(fact, FunctionFact)]
    schemas = {schema for function in functions for schema in schemas_in_path(function.search_path or "")}
    if "$user" in schemas:
        schemas.remove("$user")
        schemas.update([OWN_SCHEMA, *(function.definer for function in functions if function.definer)])
    return frozenset(schemas)


@cached(2048)
def _uses_in_body(body: str, language: str, schemas: frozenset[str], in_a_write: bool) -> frozenset[Use]:
    tokens = tokenize(body)
    uses = set(scan(tokens, has_parameters=language == "sql"))
    if in_a_write:
        uses |= changes(tokens)
    bare = [use for use in uses if use.name.schema == SEARCH_PATH]
    uses.update(use._replace(name=use.name._replace(schema=schema)) for use in bare for schema in schemas)
    return frozenset(uses)
