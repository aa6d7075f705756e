"""Gets the guard's verdict on a caller's SQL, from facts that are no older than the call.

Facts are cached from call to call. A pass that rests on them comes with a test of them, which goes out together with
the caller's statement and so costs no round trip.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from sql_helper.catalog.facts import queries
from sql_helper.db.query import Query
from sql_helper.db.session import Leftovers, Session
from sql_helper.sql.facts import Facts
from sql_helper.sql.guard import Policy, Verdict, judge
from sql_helper.sql.keywords import words
from sql_helper.sql.uses import SEARCH_PATH, Name, Use

_MOST_FACTS = 40_000
_MOST_VERDICTS = 500
# These are looked up with the first statement, so that a later one need not wait a round trip for them. They take in
# all that our own looks at the data use.
_USUAL_OPERATORS = words("= <> < <= > >= + - * / % || ~~ !~~ ~~* !~~* -> ->> #> #>>")
_USUAL_WORDS = words("""
    count sum avg min max round abs lower length strpos unnest row_number exists filter over row values by materialized
    substr to_json random bigint int8 cells lateral text int int4 numeric float8 date ctid tableoid is join left like ilike
""")
_NAMES_IN_LOOKS = words("every seen")
_USUAL_NAMES = {
    *(Name("operator", SEARCH_PATH, symbol) for symbol in _USUAL_OPERATORS),
    *(Name(kind, SEARCH_PATH, name) for kind in ("function", "type") for name in _USUAL_WORDS),
    *(Name("relation", SEARCH_PATH, name) for name in _NAMES_IN_LOOKS),
}


@dataclass(frozen=True)
class CachedPass:
    """A pass that rests on cached facts, and so holds only if one of its tests passes."""

    verdict: Verdict
    versions: queries.Versions

    @cached_property
    def raise_if_stale(self) -> Query:
        """Fails if the facts have changed, so that PostgreSQL skips the rest of the flight."""
        return queries.test(self.versions, raises=True)

    @cached_property
    def ask_if_fresh(self) -> Query:
        """Gives false if the facts have changed."""
        return queries.test(self.versions, raises=False)


class VerdictCache:
    """One for each database."""

    def __init__(self, allowed_functions: Collection[str]) -> None:
        self._allowed = allowed_functions
        self._facts = Facts()
        self._passes: dict[tuple[frozenset[Use], Policy], CachedPass] = {}

    def recall(self, uses: frozenset[Use], policy: Policy) -> CachedPass | None:
        """None if a name is new. Also in place of a refusal, which is given only on fresh facts."""
        cached = self._passes.get((uses, policy))
        if cached:
            return cached
        verdict = judge(uses, self._facts, self._allowed, policy)
        if verdict.refusal or not verdict.names <= self._facts.meanings.keys():
            return None
        if len(self._passes) >= _MOST_VERDICTS:
            self._passes.clear()
        versions = {key: self._facts.versions[key] for key in verdict.names | verdict.objects}
        cached = self._passes[uses, policy] = CachedPass(verdict, versions)
        return cached

    async def look_up(self, session: Session, uses: frozenset[Use], policy: Policy, *, cache: bool = True) -> Verdict:
        """Judges on fresh facts.

        It takes one round trip, and one more for each level of function bodies that it has not met before.
        Facts must not be cached once the transaction has changed the catalog or the search path.
        """
        fresh = Facts()
        # Even stale facts tell which names will be needed.
        wanted = judge(uses, self._facts, self._allowed, policy).names
        if not self._facts.meanings:
            wanted |= _USUAL_NAMES
        while wanted:
            fresh.update(await _fetch(session, list(wanted)))
            verdict = judge(uses, fresh, self._allowed, policy)
            wanted = set() if verdict.refusal else verdict.names.difference(fresh.meanings)
        if cache:
            self._cache(fresh)
        return verdict

    def _cache(self, fresh: Facts) -> None:
        if len(self._facts.versions) > _MOST_FACTS:
            self._facts = Facts()
        self._facts.update(fresh)
        self._passes.clear()


def leftovers_of(verdict: Verdict) -> Leftovers:
    """What a statement with this verdict may leave in its backend."""
    if verdict.may_leave_anything:
        return Leftovers.ANYTHING
    return Leftovers.SETTINGS_AND_LOCKS if verdict.runs_unseen_code else Leftovers.NONE


async def _fetch(session: Session, names: Sequence[Name]) -> Facts:
    [answer] = await session.send(*session.as_catalog(queries.look_up(names)))
    return queries.read(names, answer.records)
