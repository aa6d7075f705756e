"""Decides whether SQL could have a side effect, by following its names through the catalog's facts.

Whatever an object may run (a view's query, a function's body, an operator's function, a domain's check) arrives here
as SQL text, so one scan serves them all. docs/safety.md states the promise.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql import bodies, compiled, quote
from sql_helper.sql.shape import ROW_CHANGES
from sql_helper.sql.tokens import tokenize
from sql_helper.sql.uses import ANY_SCHEMA, SEARCH_PATH, Name, Use, changes, scan


class Fact(NamedTuple):
    """One catalog object that a name may mean. catalog/facts.sql says how each field is found."""

    noun: str
    schema: str
    name: str
    runs: str
    """SQL that the object may run, as PostgreSQL prints it for the present search path."""
    needs: list[str]
    """Types without which the object cannot come into play."""
    brings: list[str]
    """Types that it brings into play."""
    language: str | None
    body: str | None
    volatile: bool | None
    shipped: bool | None
    min_arguments: int | None
    max_arguments: int | None
    takes_row: bool | None
    search_path: str | None

    @property
    def is_change(self) -> bool:
        return self.noun.endswith(" on")

    def __str__(self) -> str:
        name = quote.qualified(self.schema, self.name) if self.schema not in ("", "pg_catalog") else self.name
        return f"{self.noun} {name}"


Facts = Mapping[Name, list[Fact]]
Path = tuple[Fact, ...]

# A cast has no name, so every statement asks for those that users have made.
_CASTS = Use(Name("cast", ANY_SCHEMA, ""))
# What SQL's own type names are called in the catalog.
_TYPE_SPELLINGS = {
    "int": "int4",
    "integer": "int4",
    "smallint": "int2",
    "bigint": "int8",
    "real": "float4",
    "float": "float4 float8",
    "double": "float8",
    "dec": "numeric",
    "decimal": "numeric",
    "boolean": "bool",
    "bit": "varbit",
    "time": "timetz",
    "timestamp": "timestamptz",
    **dict.fromkeys(["char", "character", "nchar", "national"], "bpchar varchar"),
}


_IN_WRITES = ROW_CHANGES | {"notify", "lock"}
_CHANGE_KINDS = ROW_CHANGES | {"truncate"}
_UNREADABLE = "text that cannot be read"


class Policy(Enum):
    READ = auto()
    WRITE = auto()
    """Also lets through whatever a rollback undoes, and the use of sequences."""
    DRY_RUN = auto()


@dataclass
class Verdict:
    reached: set[Name] = field(default_factory=set)
    """The verdict is final once the facts cover all of these."""
    refusal: Error | None = None
    vouched: bool = False
    """It passed on the owner's word, so it may leave something behind in the connection."""
    changes: list[Path] = field(default_factory=list)
    """The ways in which it may change a relation's rows or a sequence."""
    indirect: bool = False
    """It may change rows that the statement's own count leaves out."""


def judge(uses: Iterable[Use], facts: Facts, allowed: Collection[str], policy: Policy) -> Verdict:
    verdict, writes = Verdict(), policy is not Policy.READ
    queue: deque[tuple[Use, Path]] = deque((use, ()) for use in (*uses, _CASTS))
    seen: set[tuple[Use, str | None]] = set()
    types: set[str] = set()
    candidates: list[Path] = []
    while queue:
        while queue:
            use, path = queue.popleft()
            verdict.indirect |= bool(path) and use.name.kind in _CHANGE_KINDS
            if (visit := (use, _search_path(path) if path else None)) not in seen:
                seen.add(visit)
                verdict.reached.add(use.name)
                if use.name.kind == "type":
                    types.add(use.name.name)
                    types.update(_TYPE_SPELLINGS.get(use.name.name, "").split())
                for fact in facts.get(use.name, ()):
                    if _fits(use, fact):
                        types.update(fact.brings)
                        candidates.append((*path, fact))
        paths, candidates = candidates, []
        for path in paths:
            fact = path[-1]
            if not types.issuperset(fact.needs):
                candidates.append(path)
            elif fact.language and (fact.name in allowed or f"{fact.schema}.{fact.name}" in allowed):
                verdict.vouched = verdict.indirect = True
            elif (fault := _fault(fact, policy)) and not _is_owners_choice(path):
                verdict.refusal = _refusal(path, fault, policy)
                return verdict
            else:
                if fact.is_change or fact.name in compiled.FINE_IN_WRITES:
                    verdict.changes.append(path)
                verdict.vouched |= bool(fault)
                verdict.indirect |= bool(fault) or (fact.language == "c" and path[0].is_change)
                queue.extend(
                    (use, path) for use in _uses(fact.runs, fact.body, fact.language, _search_path(path), writes)
                )
    return verdict


def _fits(use: Use, fact: Fact) -> bool:
    if use.on_row and not fact.takes_row:
        return False
    if use.arguments is None or fact.min_arguments is None:
        return True
    return fact.min_arguments <= use.arguments and (fact.max_arguments is None or use.arguments <= fact.max_arguments)


def _fault(fact: Fact, policy: Policy) -> str | None:
    if fact.language in ("c", "internal"):
        if policy is not Policy.READ and fact.shipped and fact.name in compiled.FINE_IN_WRITES:
            return "is not undone by a rollback" if policy is Policy.DRY_RUN and fact.name == "setval" else None
        if compiled.is_harmless(fact.name, volatile=bool(fact.volatile), shipped=bool(fact.shipped)):
            return None
        if policy is Policy.READ:
            return "may change data, settings or locks, or reach the server's files or other sessions"
        return "may have an effect that the transaction does not cover"
    if fact.language == "program":
        return "runs a program on the database server"
    if fact.language == "remote":
        return "changes a foreign table, whose server commits by itself"
    if fact.body is None:
        return f"is written in {fact.language}, which cannot be checked" if fact.language else None
    verbs = _verbs(fact.body, fact.language or "")
    verb = next((v for v in verbs if v not in bodies.READS and (policy is Policy.READ or v not in _IN_WRITES)), None)
    if verb == "execute":
        return "builds SQL as it runs (EXECUTE), which cannot be checked"
    return f"runs {verb.upper()}" if verb else None


def _is_owners_choice(path: Path) -> bool:
    """Triggers, defaults and checks come with the table. They are refused only for what they are known to do."""
    fact = path[-1]
    if not any(step.is_change for step in path[:-1]) or fact.language in ("program", "remote"):
        return False
    if fact.language in ("c", "internal"):
        return fact.name == "set_config"
    verbs = set(_verbs(fact.body or "", fact.language or ""))
    # One that creates and drops is using a scratch table.
    return not verbs & {"truncate", "alter", "copy", "load", _UNREADABLE} and ("drop" not in verbs or "create" in verbs)


@lru_cache(maxsize=2048)
def _verbs(body: str, language: str) -> list[str]:
    try:
        return [verb for verb, _ in bodies.commands(tokenize(body), language)]
    except Error:
        return [_UNREADABLE]


@lru_cache(maxsize=2048)
def _uses(runs: str, body: str | None, language: str | None, search_path: str | None, writes: bool) -> frozenset[Use]:
    tokens, body_tokens = tokenize(runs), tokenize(body or "")
    in_body = scan(body_tokens, has_parameters=language == "sql") | changes(body_tokens if writes else ())
    # A body's names are resolved as it runs, under the path that it or its caller has set.
    schemas = [ANY_SCHEMA if token.value == "$user" else token.value for token in tokenize(search_path or "")]
    elsewhere = (
        use._replace(name=use.name._replace(schema=schema))
        for use in in_body
        if use.name.schema == SEARCH_PATH
        for schema in schemas
        if schema != ","
    )
    return scan(tokens).union(changes(tokens if writes else ()), in_body, elsewhere)


def _search_path(path: Path) -> str | None:
    return next((fact.search_path for fact in reversed(path) if fact.search_path is not None), None)


def _refusal(path: Path, fault: str, policy: Policy) -> Error:
    culprit = path[-1]
    # Vouching for the user's own wrapper opens less than vouching for what it calls.
    vouch = next((fact for fact in reversed(path) if fact.language and not fact.shipped), culprit)
    name = vouch.name if vouch.schema == "pg_catalog" else f"{vouch.schema}.{vouch.name}"
    return Error(
        Code.NOT_READ_ONLY if policy is Policy.READ else Code.WRITE_NOT_ALLOWED,
        f"{culprit} {fault}",
        detail="It is reached through " + ", then ".join(map(str, path[:-1])) + "." if path[:-1] else None,
        next_step=f"Leave it out. If it is safe, the server's owner can add {name} to SQL_HELPER_ALLOW_FUNCTIONS.",
    )
