"""Takes a join that only repeats rows out of a query: it becomes an EXISTS, or goes if it was an outer one."""

from collections.abc import Sequence

from sqlglot import exp

from sql_helper.answers.edits import change_where, conjunct
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node
from sql_helper.sql.splice import Edit


def without_joins(frame: Frame, joined: Sequence[Source]) -> list[Edit]:
    """No edits if the query needs their rows."""
    kept = [source for source in frame.sources if source not in joined]
    in_where = _mentioning(frame, frame.where, joined)
    if not _can_go(frame, joined, kept) or (joined[0].is_optional and in_where):
        return []
    edits = [frame.text.remove(source.item.whole) for source in joined]
    moved = [condition for source in joined for condition in source.on]
    if kept[0] is not frame.sources[0]:  # it now comes first, and so loses its JOIN and its ON
        edits.append(frame.text.replace(kept[0].item.whole, frame.text.of(kept[0].item.source)))
        moved += kept[0].on
    if joined[0].is_optional:
        return edits
    return [*edits, *change_where(frame, drop=in_where, add=[_exists(frame, joined, [*moved, *in_where])])]


def are_used_beyond(frame: Frame, joined: Sequence[Source], conditions: Sequence[Node]) -> bool:
    """Whether anything but these conditions needs the sources' rows."""
    if any(isinstance(call, exp.Count) and not call.find(exp.Column) for call in frame.aggregates):
        return True
    excused = {id(node) for part in (*conditions, *(source.node for source in joined)) for node in part.walk()}
    inner_frames = [*frame.subqueries, *(source.inner for source in frame.sources if source.inner)]
    refs = [frame.ref(node) for node in frame.nodes if id(node) not in excused]
    refs += (output.value for output in frame.outputs if isinstance(output.value, Ref))
    refs += (ref for inner in inner_frames if id(inner.node) not in excused for ref in inner.outer_refs)
    return any(ref and ref.source in joined for ref in refs)


def _can_go(frame: Frame, joined: Sequence[Source], kept: Sequence[Source]) -> bool:
    are_alike = len({source.is_optional for source in joined}) == 1
    if frame.view or not are_alike or kept[0].is_optional or any(source.is_in_select_list for source in joined):
        return False
    if are_used_beyond(frame, joined, _mentioning(frame, frame.conditions, joined)):
        return False
    leads_on = any(_mentioning(frame, source.on, joined) for source in kept[1:])
    leads_on |= any(left.source in joined and right.source in kept[1:] for left, right in frame.merged)
    return not leads_on and not any(source.item.is_in_brackets for source in frame.sources)


def _mentioning(frame: Frame, conditions: Sequence[Node], sources: Sequence[Source]) -> list[Node]:
    return [condition for condition in conditions if frame.sources_in(condition).intersection(sources)]


def _exists(frame: Frame, joined: Sequence[Source], conditions: Sequence[Node]) -> str:
    tests = [conjunct(frame, condition) for condition in conditions]
    tests += (f"{left} = {right}" for left, right in frame.merged if left.source in joined or right.source in joined)
    tables = ", ".join(frame.text.of(source.item.source) for source in joined)
    where = f" WHERE {' AND '.join(tests)}" if tests else ""
    return f"EXISTS (SELECT 1 FROM {tables}{where})"
