"""One set of indexes for a whole workload."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from sql_helper.tuning.candidates import Bundle
from sql_helper.tuning.hypopg import Lab, Outcome, Trial
from sql_helper.tuning.index import Index
from sql_helper.tuning.merge import is_enough, merged, with_shared_columns
from sql_helper.tuning.planning import Planner
from sql_helper.tuning.search import Search
from sql_helper.tuning.tables import ExistingIndex, Tables, indexed_as
from sql_helper.tuning.workload import Planned, WhatIf

# A statement whose cost the tested indexes cut to this share needs no untested one besides.
_CHEAP_ENOUGH = 0.1


@dataclass(frozen=True)
class Advice:
    workload: Sequence[Planned]
    tables: Tables
    tested: Sequence[Index] = ()
    outcomes: Mapping[Planned, Outcome] = field(default_factory=dict)
    """With all the tested indexes."""
    untested: Mapping[Index, Mapping[Planned, Index]] = field(default_factory=dict)
    """Each with the statements that it is for, and the index that each of those asked for."""
    stopped_by: str = ""
    """What cut the search short."""

    @property
    def helped(self) -> set[Planned]:
        by_tested = {query for query, outcome in self.outcomes.items() if outcome.used}
        return by_tested.union(*self.untested.values())

    @cached_property
    def needless(self) -> Mapping[Index, Sequence[ExistingIndex]]:
        """Each existing index that can go, under the one new index that takes over its work."""
        # A statement that reads all of an index would have to read all of a larger one.
        read_whole = {old.name for query in self.workload for scan in query.scans for old in scan.indexes_read_whole}
        found: dict[Index, list[ExistingIndex]] = {}
        named = set()
        for index in (*self.tested, *self.untested):
            for old in index.replaces(self.tables):
                if old.name not in read_whole and old.name not in named:
                    named.add(old.name)
                    found.setdefault(index, []).append(old)
        return found


async def advise(
    planner: Planner,
    workload: Sequence[Planned],
    tables: Tables,
    coming: Sequence[WhatIf] = (),
) -> Advice:
    """`coming` are the indexes that the caller means to build anyway."""

    def lacking(bundle: Bundle) -> Bundle:
        # HypoPG would show a false gain for a copy of an index that exists.
        return tuple(index for index in bundle if index.lacking_in(tables) and not _is_among(index, coming))

    obvious = [(query, lacking(bundle)) for query in workload for bundle in query.obvious]
    if "hypopg" not in tables.extensions:
        wanted = [(query, index) for query, bundle in obvious for index in bundle]
        return Advice(workload, tables, untested=_merged(wanted, tables))

    lab = Lab(planner, tables.extensions["hypopg"])
    search = Search(lab, workload, tables)
    bundles = dict.fromkeys(lacking(bundle) for bundle in _to_try(workload))
    chosen = await search.best_of([bundle for bundle in bundles if bundle])
    outcomes = await search.outcomes(chosen)
    used = {index for outcome in outcomes.values() for index in outcome.used}
    tested = sorted(used, key=lambda index: (str(index.table), str(index.definition)))

    wanted = []
    for query, bundle in obvious:
        is_cheap = query in outcomes and outcomes[query].cost <= query.plan.cost * _CHEAP_ENOUGH
        if is_cheap or _was_judged(lab, query, bundle):
            continue
        for index in bundle:
            if not any(is_enough(one, index, tables) for one in tested):
                wanted.append((query, index))
    return Advice(workload, tables, tested, outcomes, _merged(wanted, tables), lab.stopped_by)


def _is_among(index: Index, coming: Sequence[WhatIf]) -> bool:
    return any(indexed_as(each.table) is index.table and index.is_served_by(each.definition) for each in coming)


def _merged(wanted: Sequence[tuple[Planned, Index]], tables: Tables) -> dict[Index, dict[Planned, Index]]:
    found = {}
    for index, members in merged([asked for _, asked in wanted], tables).items():
        found[index] = {query: asked for query, asked in wanted if asked in members}
    return found


def _to_try(workload: Sequence[Planned]) -> list[Bundle]:
    """Each statement's likeliest come first, in case time runs out."""
    costliest_first = sorted(workload, key=lambda query: query.plan.cost * query.calls, reverse=True)
    bundles: list[Bundle] = []
    for of_one_rank in zip_longest(*(query.worth_trying for query in costliest_first)):
        bundles += (bundle for bundle in of_one_rank if bundle and _can_be_tried(bundle))
    shared = with_shared_columns(index for bundle in bundles for index in bundle)
    return bundles + [(index,) for index in shared]


def _can_be_tried(indexes: Sequence[Index]) -> bool:
    return all(index.can_be_tried for index in indexes)


def _was_judged(lab: Lab, query: Planned, indexes: Sequence[Index]) -> bool:
    """Whether a finished search tried these. If it then did not choose them, they do not pay."""
    return _can_be_tried(indexes) and not lab.stopped_by and not lab.could_not_judge(Trial(query, frozenset(indexes)))
