"""Works out, from keys and statistics, which of a frame's sources have at most one row for each row of others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from sql_helper.answers.tree.model import Frame, Ref, ResultColumn, Source
from sql_helper.answers.tree.nodes import Node, bare, comparisons, null_test, uncast
from sql_helper.catalog.tables import Table

Key = frozenset[Ref]
"""Columns that are unique together. An empty one says that there is one row at most."""

_MOST_KEYS = 30


class _Implication(NamedTuple):
    """Once all that it needs has one value, so has what it gives."""

    needs: frozenset[Ref | Source]
    gives: Ref | Source


def keys_of(source: Source) -> list[Key]:
    return source.frame.query.once(_keys_of, source)


def settled(frame: Frame, given: Iterable[Ref | Source]) -> set[Ref | Source]:
    """The sources that have one row, and the columns that have one value, once those that are given do."""
    frame.query.deadline.check()
    implications, by_need = frame.query.once(_implications, frame)
    missing = [len(implication.needs) for implication in implications]
    queue = [*given, *(implication.gives for implication in implications if not implication.needs)]
    found: set[Ref | Source] = set()
    while queue:
        item = queue.pop()
        if item in found:
            continue
        found.add(item)
        if isinstance(item, Source):
            queue += item.columns.values()
        for number in by_need.get(item, ()):
            missing[number] -= 1
            if not missing[number]:
                queue.append(implications[number].gives)
    return found


def settles_all(frame: Frame, given: Iterable[Ref | Source]) -> bool:
    return settled(frame, given).issuperset(frame.sources)


def plain_refs(frame: Frame, values: Iterable[Node | Ref]) -> list[Ref]:
    return [ref for ref in map(frame.passed_on, values) if ref]


def anti_joined(frame: Frame) -> set[Source]:
    """The sources of which WHERE keeps only the rows that an outer join filled with NULLs."""
    found = set()
    for tested, wants_null in filter(None, map(null_test, frame.where)):
        ref = frame.ref(tested)
        if wants_null and ref and ref.source.is_optional and is_set_if_matched(ref):
            found.add(ref.source)
    return found


def is_set_if_matched(ref: Ref) -> bool:
    """Whether a column of an outer join's source is NULL only where nothing matched."""
    frame = ref.source.frame
    sides = [side for condition in ref.source.on for side, _, _ in comparisons(condition)]
    if ref in map(frame.passed_on, sides) or any(ref in pair for pair in frame.merged):
        return True
    column = ref.table.column(ref.base.name) if ref.table else None
    return bool(column and column.not_null) or bool(ref.statistics and not ref.statistics.null_share)


def keys_of_result(frame: Frame) -> list[frozenset[ResultColumn]]:
    return frame.query.once(_keys_of_result, frame)


def _keys_of(source: Source) -> list[Key]:
    if source.inner:
        by_output = {ref.output: ref for ref in source.columns.values()}
        named = (key for key in keys_of_result(source.inner) if key <= by_output.keys())
        return [frozenset(by_output[output] for output in key) for key in named]
    if source.is_distinct and not source.has_unknown_columns:
        return [frozenset(source.columns.values())]
    names = _keys_of_table(source.table) if source.table else _keys_of_values(source)
    return [frozenset(source.columns[name] for name in key) for key in names]


def _keys_of_table(table: Table) -> list[Sequence[str]]:
    # Where every row has a value of its own in a sample of thousands, the column is a key in all but name.
    statistics = {} if table.has_stale_statistics else table.statistics
    return [*table.unique_keys, *([name] for name, found in statistics.items() if found.is_unique)]


def _keys_of_values(source: Source) -> list[Sequence[str]]:
    """For VALUES and functions."""
    if source.function:
        # An array's elements are taken to be unique: they seldom repeat, and if they do, each is meant to count.
        return [[name] for name in source.columns]
    if not isinstance(source.node, exp.Values):
        return []
    rows = [row.expressions for row in source.node.expressions]
    if len(rows) == 1:
        return [[]]
    columns = zip(source.columns, zip(*rows, strict=True), strict=False)
    return [[name] for name, values in columns if len(set(values)) == len(rows)]


def _keys_of_result(frame: Frame) -> list[frozenset[ResultColumn]]:
    limit = frame.node.args.get("limit")
    most = limit and (limit.args.get("expression") or limit.args.get("count"))
    has_more_rows = any(source.is_in_select_list for source in frame.sources)
    if (most and most.name == "1") or (frame.is_total and not has_more_rows) or settles_all(frame, []):
        return [frozenset()]
    keys = list(_keys_by_numbering(frame))
    for values in _made_unique(frame):
        keys += _outputs_that_settle(frame, values)
    if not frame.groups:
        keys += _keys_passed_on(frame)
    return list(dict.fromkeys(keys))[:_MOST_KEYS]


def _made_unique(frame: Frame) -> Iterator[Sequence[Node | Ref]]:
    """The lists of values that GROUP BY or DISTINCT makes unique."""
    if frame.groups and not any(isinstance(item, exp.Rollup | exp.Cube | exp.GroupingSets) for item in frame.groups):
        yield frame.groups
    distinct = frame.node.args.get("distinct")
    if distinct:
        yield distinct_on(frame) or [output.value for output in frame.outputs]


def distinct_on(frame: Frame) -> list[Node]:
    distinct = frame.node.args.get("distinct")
    on = distinct and distinct.args.get("on")
    return [frame.resolved(item) for item in on.expressions] if on else []


def _outputs_that_settle(frame: Frame, values: Sequence[Node | Ref]) -> list[frozenset[ResultColumn]]:
    """Sets of outputs that leave each of `values` only one value. A name adds nothing to the id that it follows."""

    def is_enough(outputs: Sequence[ResultColumn]) -> bool:
        known = settled(frame, plain_refs(frame, [output.value for output in outputs]))
        return all(
            frame.passed_on(value) in known or any(frame.is_same(output.value, value) for output in outputs)
            for value in values
        )

    def is_among_them(output: ResultColumn) -> bool:
        return any(
            frame.is_same(output.value, value) or frame.passed_on(output.value) is (frame.passed_on(value) or value)
            for value in values
        )

    shown = list(filter(is_among_them, frame.outputs))
    if not is_enough(shown):
        return []
    needed = list(shown)
    for output in reversed(shown):
        if is_enough([other for other in needed if other is not output]):
            needed.remove(output)
    return [frozenset(needed), *(frozenset([output]) for output in shown if is_enough([output]))]


def _keys_by_numbering(frame: Frame) -> Iterator[frozenset[ResultColumn]]:
    """A row_number() is unique within its partition, so `WHERE rn = 1` picks one row of each."""
    for output in frame.outputs:
        window = output.value
        if isinstance(window, exp.Window) and isinstance(window.this, exp.RowNumber) and not window.args.get("alias"):
            partitions = _outputs_that_settle(frame, window.args.get("partition_by") or [])
            yield from (partition | {output} for partition in partitions)


def _keys_passed_on(frame: Frame) -> Iterator[frozenset[ResultColumn]]:
    by_ref = {frame.passed_on(output.value): output for output in reversed(frame.outputs)}
    fixed = settled(frame, [])
    for source in frame.sources:
        if settles_all(frame, [source]):
            for key in keys_of(source):
                if key - fixed <= by_ref.keys():
                    yield frozenset(by_ref[ref] for ref in key - fixed)


def _implications(frame: Frame) -> tuple[list[_Implication], dict[Ref | Source, list[int]]]:
    implications = [
        _Implication(key.union(source.parents), source) for source in frame.sources for key in keys_of(source)
    ]
    implications += (_Implication(frozenset(), source) for source in anti_joined(frame))
    for left, right in frame.merged:
        implications += [_Implication(frozenset([left]), right), _Implication(frozenset([right]), left)]
    for condition in frame.where:
        implications += _implied_by_equality(frame, condition, None)
    for source in frame.sources:
        for condition in source.on:
            implications += _implied_by_equality(frame, condition, source if source.is_optional else None)
    by_need = defaultdict(list)
    for number, implication in enumerate(implications):
        for need in implication.needs:
            by_need[need].append(number)
    return implications, by_need


def _implied_by_equality(frame: Frame, condition: Node, optional: Source | None) -> Iterator[_Implication]:
    if isinstance(condition, exp.NullSafeEQ):
        sides = [(condition.this, condition.expression), (condition.expression, condition.this)]
    elif isinstance(condition, exp.In) and len(condition.expressions) != 1:
        sides = []
    else:
        sides = [(one, other) for one, sign, other in comparisons(condition) if sign == "="]
    for one, other in sides:
        ref = frame.passed_on(one) or _day_of_a_series(frame, one)
        inputs = frame.refs_in(other)
        if not ref or None in inputs or isinstance(bare(other), exp.Any):
            continue
        # A column of an outer query has one value for each run of this one.
        needs = frozenset(each for each in inputs if each and each.source.frame is frame)
        if needs or optional in (None, ref.source):
            yield _Implication(needs, ref)


def _day_of_a_series(frame: Frame, node: Node) -> Ref | None:
    """generate_series gives timestamps, which are usually cast back to the dates that it was given."""
    ref = frame.ref(uncast(node))
    return ref if ref and ref.base.source.function else None
