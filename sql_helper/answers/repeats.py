"""Whether a join repeats a source's rows: what the keys allow, what the statistics show, and how to look."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import plain_refs, settled
from sql_helper.answers.links import connected, identities, ties
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node, is_set_returning, within
from sql_helper.sql import quote
from sql_helper.text import words

_LABEL_WORDS = {"name", "title", "label", "code", "email", "slug", "username", "sku"}
# Fewer rows for each value could be a few strays, which the join may never meet.
_PLAINLY_MANY = 1.3


@dataclass(frozen=True)
class Repeat:
    """The keys let each row of `repeated` meet several rows of the sources in `by`."""

    frame: Frame
    repeated: Sequence[Source]
    by: Sequence[Source]
    groups: Sequence[Node | Ref]
    provided: Sequence["Repeat"] = ()
    """Others that must be so too, for this one to be a fault."""

    @property
    def cause(self) -> Source:
        """The one that adds the rows. The others may only hang on to it."""
        return self.causes[0]

    @property
    def causes(self) -> list[Source]:
        found: list[Source] = []
        for source in sorted(self.by, key=lambda source: not self._columns_joined(source)):
            if source not in settled(self.frame, [*self.repeated, *found, *plain_refs(self.frame, self.groups)]):
                found.append(source)
        return found

    @property
    def is_by_lookup(self) -> bool:
        """The query starts from a table of events, and looks up the things that they are about."""
        first = self.frame.sources[0]
        return first in self.by and settled(self.frame, [first]).issuperset([*self.by, *self.repeated])

    @property
    def evidence(self) -> str:
        causes = " and ".join(map(str, self.causes[:3]))
        each = "element" if self.cause.function else "matching row"
        return f"Each row of {self.repeated[0]} comes once for each {each} of {causes}."

    @property
    def advice(self) -> str:
        if self.cause.function:
            return f"Aggregate without {self.cause}, and test its elements with EXISTS."
        columns = quote.identifiers(ref.name for ref in self._columns_joined(self.cause))
        by_columns = f" by {columns}" if columns else ""
        return f"Aggregate {self.cause}{by_columns} before joining it, or test it with EXISTS."

    @property
    def is_likely(self) -> bool:
        return any(map(self._is_likely_many, self.causes))

    def confirmed(self, fault: Fault, counted: str = "count(*)", *, counts_all: bool = True) -> Found:
        """`counted` is the aggregate that gives how often a row counts. `counts_all` says that no test narrows it."""
        fault = replace(fault, repeats_in=self.frame)
        doubtful = [other for other in self.provided if not other.is_likely]
        is_likely = counts_all and self.is_likely and not doubtful
        if is_likely and self._is_shown_by_statistics():
            return fault
        sql = probes.all_of([self.look(f"{counted} > 1"), *(other.look("count(*) > 1") for other in doubtful)])
        question = f"the join to {self.cause} repeats rows of {self.repeated[0]}"
        return probes.if_any_row(self.frame, sql, fault, question, is_likely=is_likely)

    def look(self, having: str) -> str | None:
        frame = self.frame
        fixed_by_outer_row = [ref for pair in frame.equal_columns for ref in pair if _is_tied_outside(ref, pair, frame)]
        groups, edits = probes.grouping(frame, [*self.groups, *fixed_by_outer_row]), []
        for source in self.repeated:
            columns, its_edits = probes.row_identity(source)
            groups += columns
            edits += its_edits
        return probes.over_rows(frame, groups=groups, having=[having], edits=edits)

    def _columns_joined(self, source: Source) -> list[Ref]:
        """Those of its columns that the repeated row settles."""
        given: tuple[Ref | Source, ...] = (*self.repeated, *plain_refs(self.frame, self.groups))
        known = self.frame.query.once(settled, self.frame, given)
        return [ref for ref in source.columns.values() if ref in known]

    def _is_likely_many(self, source: Source) -> bool:
        if _is_narrowed(self.frame, source):
            return False
        columns = self._columns_joined(source)
        if source.function:
            return is_set_returning(source.function)
        if columns and all(ref.statistics for ref in columns):
            return _rows_for_each(columns) >= _PLAINLY_MANY
        # With no statistics, a table that declares keys would have declared this one too.
        return bool(columns) and all(ref.table and ref.table.unique_keys for ref in columns)

    def _is_shown_by_statistics(self) -> bool:
        """Nothing filters the rows, and the join's column plainly repeats."""
        frame = self.frame
        are_whole = all(source.whole_table for source in frame.sources)
        is_unfiltered = are_whole and all(map(frame.equated, frame.conditions))
        grouped = {ref.source for value in self.groups for ref in refs_of(frame, value)}
        columns = self._columns_joined(self.cause)
        has_statistics = len(columns) == 1 and bool(columns[0].statistics)
        is_plain = has_statistics and _rows_for_each(columns) >= _PLAINLY_MANY
        return is_unfiltered and is_plain and grouped.isdisjoint(self.by) and not frame.outer_refs


def one_for_each_group(frame: Frame, groups: Sequence[Node | Ref]) -> set[Ref | Source]:
    return settled(frame, [*plain_refs(frame, groups), *(ref.source for ref in _labels(frame, groups))])


def find_repeat(frame: Frame, sources: Sequence[Source], groups: Sequence[Node | Ref]) -> Repeat | None:
    """Whether one group can have a row of `sources` more than once."""
    sources = list(dict.fromkeys([*sources, *(parent for source in sources for parent in source.parents)]))
    known = settled(frame, [*sources, *one_for_each_group(frame, groups)])
    joined = frame.query.once(_joined, frame)[sources[0]]
    by = [source for source in frame.sources if source in joined and source not in known]
    if not by:
        return None
    finest_first = sorted(sources, key=lambda source: not settled(frame, [source]).issuperset(sources))
    return Repeat(frame, finest_first, by, groups)


def find_repeat_of_values(frame: Frame, refs: Sequence[Ref], groups: Sequence[Node | Ref]) -> Repeat | None:
    """The same for the rows that some values come from, which a subquery or a view may have repeated already."""
    while refs and all(ref.source.frame is frame for ref in refs):
        sources = list(dict.fromkeys(ref.source for ref in refs))
        repeat = find_repeat(frame, sources, groups)
        inner = sources[0].inner
        if repeat or len(sources) > 1 or not inner or not inner.keeps_its_rows:
            return repeat
        # The outer query may pick one of the repeats, as with a row number.
        tested = [ref for condition in frame.conditions for ref in refs_of(frame, condition)]
        tested += (ref for pair in frame.merged for ref in pair)
        if any(ref.source is sources[0] and not ref.inside and _is_over_a_window(ref) for ref in tested):
            return None
        grouped = [ref for value in groups for ref in refs_of(frame, value)]
        groups = _inside(ref for ref in (*grouped, *tested) if ref.source is sources[0])
        refs = [] if any(map(_is_over_a_window, refs)) else _inside(refs)
        frame = inner
    return None


def valued_refs(frame: Frame, node: Node) -> list[Ref | None]:
    """The columns that give an expression its value, as opposed to those that a CASE only tests."""

    def is_test(part: Node) -> bool:
        is_under_when = part.arg_key == "this" and isinstance(part.parent, exp.If | exp.Case)
        return is_under_when or isinstance(part, exp.Predicate)

    def is_a_value(part: Node) -> bool:
        return isinstance(part, exp.Column | exp.Select) or bool(frame.ref(part))

    parts = node.walk(prune=lambda part: is_test(part) or is_a_value(part))
    return [frame.ref(part) for part in parts if is_a_value(part) and not is_test(part)]


def refs_of(frame: Frame, value: Node | Ref) -> list[Ref]:
    return [value] if isinstance(value, Ref) else list(filter(None, frame.refs_in(value)))


def _inside(refs: Iterable[Ref]) -> list[Ref]:
    """The columns of their subquery that they are made of."""
    found: list[Ref | None] = []
    for ref in refs:
        value = ref.output.value if ref.output else None
        if isinstance(value, Ref):
            found.append(value)
        elif value and ref.source.inner:
            found += valued_refs(ref.source.inner, value) or ref.source.inner.refs_in(value)
    return list(dict.fromkeys(filter(None, found)))


def _is_over_a_window(ref: Ref) -> bool:
    value = ref.output.value if ref.output else None
    return isinstance(value, exp.Expr) and any(isinstance(part, exp.Window) for part in within(value))


def _joined(frame: Frame) -> dict[Source, set[Source]]:
    """For each source, those that it is joined to. One that is joined to none is the rule `missing_join`'s to report."""
    return connected(frame.sources, ties(frame))


def _labels(frame: Frame, groups: Sequence[Node | Ref]) -> list[Ref]:
    """The names and codes that it groups or filters by. Each is taken to mean one row, even with no key on it."""
    candidates = [ref for value in groups for ref in refs_of(frame, value)]
    candidates += (ref for ref in frame.query.once(settled, frame, ()) if isinstance(ref, Ref))
    return [ref for ref in candidates if ref.source.frame is frame and _is_a_label(ref)]


def _is_a_label(ref: Ref) -> bool:
    table, name = ref.table, words.split(ref.base.name)
    has_unknown_keys = table and not table.primary_key and (table.has_stale_statistics or not ref.statistics)
    if has_unknown_keys and any(identity.is_own for identity in identities(ref)):
        return True
    if not table or not name or (name[-1] not in _LABEL_WORDS and name != words.split(table.name)):
        return False
    rows = table.own_rows or 0
    return not ref.statistics or ref.statistics.count_distinct(rows) >= rows / 2


def _rows_for_each(columns: Sequence[Ref]) -> float:
    """The least that a combination of their values has on average, leaving out the most common one."""
    rows = min(ref.table.own_rows or 0 for ref in columns if ref.table)
    found = [ref.statistics for ref in columns if ref.statistics]
    combinations = math.prod(max(1, each.count_distinct(rows) - 1) for each in found)
    return rows * min(1 - each.null_share - each.top_share for each in found) / combinations


def _is_narrowed(frame: Frame, source: Source) -> bool:
    """By the kind of condition that picks one row of many: a flag, a kind, an open end, a range or a subquery."""
    for condition in frame.conditions:
        mentioned = frame.sources_in(condition)
        if source in mentioned and not frame.equated(condition):
            is_loose = isinstance(condition, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.NEQ | exp.Between | exp.In)
            if not is_loose or len(mentioned) > 1 or condition.find(exp.Select):
                return True
    return bool(source.inner and not source.whole_table and (source.inner.where or not source.inner.keeps_its_rows))


def _is_tied_outside(ref: Ref, pair: Sequence[Ref], frame: Frame) -> bool:
    return ref.source.frame is frame and any(side.source.frame is not frame for side in pair)
