"""Decides whether SQL could have a side effect, by following its names through the catalog's facts.

Whatever an object may run (a view's query, a function's body, an operator's function, a domain's check) arrives here
as SQL text, so one scan serves them all. docs/safety.md states the promise.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql import bodies, compiled, quote
from sql_helper.sql.tokens import tokenize
from sql_helper.sql.uses import ANY_SCHEMA, SEARCH_PATH, Name, Use, scan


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


@dataclass
class Verdict:
    reached: set[Name] = field(default_factory=set)
    """The verdict is final once the facts cover all of these."""
    refusal: Error | None = None
    vouched: bool = False
    """It passed on the owner's word, so it may leave something behind in the connection."""


def judge(uses: Iterable[Use], facts: Facts, allowed: Collection[str]) -> Verdict:
    verdict = Verdict()
    queue: deque[tuple[Use, Path]] = deque((use, ()) for use in (*uses, _CASTS))
    seen: set[tuple[Use, str | None]] = set()
    types: set[str] = set()
    candidates: list[Path] = []
    while queue:
        while queue:
            use, path = queue.popleft()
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
                verdict.vouched = True
            elif fault := _fault(fact):
                verdict.refusal = _refusal(path, fault)
                return verdict
            else:
                queue.extend((use, path) for use in _uses(fact.runs, fact.body, fact.language, _search_path(path)))
    return verdict


def _fits(use: Use, fact: Fact) -> bool:
    if use.on_row and not fact.takes_row:
        return False
    if use.arguments is None or fact.min_arguments is None:
        return True
    return fact.min_arguments <= use.arguments and (fact.max_arguments is None or use.arguments <= fact.max_arguments)


def _fault(fact: Fact) -> str | None:
    if fact.language in ("c", "internal"):
        harmless = compiled.is_harmless(fact.name, volatile=bool(fact.volatile), shipped=bool(fact.shipped))
        return None if harmless else "may change data, settings or locks, or reach the server's files or other sessions"
    if fact.language == "program":
        return "runs a program on the database server"
    if fact.body is not None:
        return _body_fault(fact.body, fact.language or "")
    return f"is written in {fact.language}, which cannot be checked" if fact.language else None


@lru_cache(maxsize=2048)
def _body_fault(body: str, language: str) -> str | None:
    try:
        verb = next((verb for verb, _ in bodies.commands(tokenize(body), language) if verb not in bodies.READS), None)
    except Error:
        return "has a body that cannot be read"
    if verb == "execute":
        return "builds SQL as it runs (EXECUTE), which cannot be checked"
    return f"runs {verb.upper()}" if verb else None


@lru_cache(maxsize=2048)
def _uses(runs: str, body: str | None, language: str | None, search_path: str | None) -> frozenset[Use]:
    in_body = scan(tokenize(body or ""), has_parameters=language == "sql")
    # A body's names are resolved as it runs, under the path that it or its caller has set.
    schemas = [ANY_SCHEMA if token.value == "$user" else token.value for token in tokenize(search_path or "")]
    elsewhere = (
        use._replace(name=use.name._replace(schema=schema))
        for use in in_body
        if use.name.schema == SEARCH_PATH
        for schema in schemas
        if schema != ","
    )
    return scan(tokenize(runs)).union(in_body, elsewhere)


def _search_path(path: Path) -> str | None:
    return next((fact.search_path for fact in reversed(path) if fact.search_path is not None), None)


def _refusal(path: Path, fault: str) -> Error:
    culprit = path[-1]
    # Vouching for the user's own wrapper opens less than vouching for what it calls.
    vouch = next((fact for fact in reversed(path) if fact.language and not fact.shipped), culprit)
    name = vouch.name if vouch.schema == "pg_catalog" else f"{vouch.schema}.{vouch.name}"
    return Error(
        Code.NOT_READ_ONLY,
        f"{culprit} {fault}",
        detail="It is reached through " + ", then ".join(map(str, path[:-1])) + "." if path[:-1] else None,
        next_step=f"Leave it out. If it is safe, the server's owner can add {name} to SQL_HELPER_ALLOW_FUNCTIONS.",
    )
