"""Finds the smallest set of indexes that pays, by trials.

It keeps adding whichever saves the most for its size, then drops any that later ones have made needless.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sql_helper.caching import cached
from sql_helper.tuning.candidates import Bundle
from sql_helper.tuning.hypopg import Lab, Outcome, Trial
from sql_helper.tuning.index import PAGE_BYTES, Index
from sql_helper.tuning.tables import Tables
from sql_helper.tuning.workload import Planned

Indexes = frozenset[Index]

# All of these are in the planner's units, where reading a page in sequence costs 1.
_LEAST_SAVING = 50
_LEAST_SHARE_SAVED = 0.1
"""An index must save some statement both of those, since smaller differences are within the planner's error."""
_PRICE_OF_A_PAGE = 8.5
_PRICE_OF_AN_ENTRY = 1
_ROUTINE_CALLS = 5
"""A write with fewer was a load or a repair, and says nothing of what an index will cost to keep."""
_DECISIVE_SHARE = 0.9
_DECISIVE_SHARE_OF_A_FIRST = 0.3
"""To save so much of a statement's cost is worth any size. The second is for one that nothing else helps."""


class Change(NamedTuple):
    """From one set of indexes to another."""

    saving: float
    """Over all calls, less the cost of the new entries that the workload's writes would make."""
    pages: float
    is_noticeable: bool
    is_decisive: bool

    @property
    def merit(self) -> float:
        return self.saving / max(self.pages, 1)

    @property
    def pays(self) -> bool:
        return self.saving > 0 and self.is_noticeable and (self.is_decisive or self.merit >= _PRICE_OF_A_PAGE)


class Search:
    def __init__(self, lab: Lab, workload: Sequence[Planned], tables: Tables) -> None:
        self._lab = lab
        self._workload = workload
        self._tables = tables
        self._routine = [query for query in workload if query.calls >= _ROUTINE_CALLS]
        self._pages = cached()(self._count_pages)
        self._users = cached()(self._find_users)
        self._upkeep = cached()(self._count_new_entries)

    async def best_of(self, bundles: Sequence[Bundle]) -> Indexes:
        chosen: Indexes = frozenset()
        seen = {chosen}
        shortlist = bundles
        while True:
            options = {bundle: _with(chosen, bundle) for bundle in shortlist}
            options = {bundle: option for bundle, option in options.items() if option not in seen}
            paying = await self._paying(chosen, options)
            if paying:
                chosen = await self._pruned(options[paying[0]])
                seen |= {chosen, options[paying[0]]}
                # What was good a moment ago mostly still is, so the rest are tried again only when none of these pays.
                shortlist = paying[1:]
            elif shortlist is bundles or self._lab.stopped_by:
                return chosen
            else:
                shortlist = bundles

    async def outcomes(self, chosen: Indexes) -> dict[Planned, Outcome]:
        """With the whole set, since a plan may take up an index that was not meant for it, and be the worse for that."""
        trials = [
            Trial(query, frozenset(index for index in chosen if query.parts_read(index.table)))
            for query in self._workload
        ]
        await self._lab.run(trials)
        found = {}
        for trial in trials:
            # If time ran out first, the search's own trial has to do.
            outcome = self._lab.outcome(trial) or self._lab.outcome(self._trial(trial.query, chosen))
            if outcome:
                found[trial.query] = outcome
        return found

    def _count_pages(self, index: Index) -> float:
        return index.octets(self._tables) / PAGE_BYTES

    def _find_users(self, index: Index) -> list[Planned]:
        return [query for query in self._workload if query.could_use(index)]

    def _count_new_entries(self, index: Index) -> int:
        return sum(query.rows for query in self._routine if query.writes_to(index))

    def _trial(self, query: Planned, indexes: Indexes) -> Trial:
        return Trial(query, frozenset(index for index in indexes if query.could_use(index)))

    async def _paying(self, chosen: Indexes, options: dict[Bundle, Indexes]) -> list[Bundle]:
        """The best first."""
        await self._lab.run(trial for option in options.values() for trial in self._trials(chosen, option))
        changes = {bundle: self._change(chosen, option) for bundle, option in options.items()}
        merits = {bundle: change.merit for bundle, change in changes.items() if change and change.pays}
        return sorted(merits, key=merits.__getitem__, reverse=True)

    async def _pruned(self, chosen: Indexes) -> Indexes:
        while True:
            smaller = [chosen - {index} for index in sorted(chosen, key=self._pages, reverse=True)]
            await self._lab.run(trial for option in smaller for trial in self._trials(option, chosen))
            for option in smaller:
                change = self._change(option, chosen)
                if change and not change.pays:
                    chosen = option
                    break
            else:
                return chosen

    def _touched(self, old: Indexes, new: Indexes) -> Iterable[Planned]:
        return dict.fromkeys(query for index in old ^ new for query in self._users(index))

    def _trials(self, old: Indexes, new: Indexes) -> list[Trial]:
        return [self._trial(query, indexes) for query in self._touched(old, new) for indexes in (old, new)]

    def _change(self, old: Indexes, new: Indexes) -> Change | None:
        """None if a trial that it needs was not made."""
        saving = 0.0
        is_noticeable = is_decisive = False
        is_plain = not any(index.definition.include for index in new - old)
        for query in self._touched(old, new):
            before, after = (self._lab.outcome(self._trial(query, indexes)) for indexes in (old, new))
            if not before or not after:
                return None
            saved = before.cost - after.cost
            saving += saved * query.calls
            if saved >= _LEAST_SAVING:
                decisive = _DECISIVE_SHARE_OF_A_FIRST if is_plain and not before.used else _DECISIVE_SHARE
                is_noticeable = is_noticeable or saved >= before.cost * _LEAST_SHARE_SAVED
                is_decisive = is_decisive or saved >= before.cost * decisive
        entries = sum(map(self._upkeep, new)) - sum(map(self._upkeep, old))
        pages = sum(map(self._pages, new)) - sum(map(self._pages, old))
        return Change(saving - entries * _PRICE_OF_AN_ENTRY, pages, is_noticeable, is_decisive)


def _with(chosen: Indexes, bundle: Bundle) -> Indexes:
    """A wider index takes the place of those that it covers."""
    for index in bundle:
        if not any(other.covers(index) for other in chosen):
            chosen = frozenset({index, *(other for other in chosen if not index.covers(other))})
    return chosen
