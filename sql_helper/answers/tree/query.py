"""A statement with all that is known about it: its frames, its tables, and the rows that it returned."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar, TypeVarTuple, cast

from sqlglot import exp

from sql_helper.answers.deadline import Deadline
from sql_helper.answers.returned import Cell, Returned
from sql_helper.answers.tree.build import Builder
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, around, is_aggregate, within
from sql_helper.answers.tree.text import SqlText
from sql_helper.catalog.tables import Table

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class TracedQuery:
    def __init__(
        self, text: SqlText, tables: Sequence[Table], returned: Returned | None, deadline: Deadline, *, are_fresh: bool
    ) -> None:
        self.returned = returned
        """None in a review."""
        self.deadline = deadline
        self.has_fresh_statistics = are_fresh
        """They were tested in this call, so a value in them can be offered with no look at the data."""
        self._tables = {(table.schema, table.name): table for table in tables}
        self._tables |= {("", table.name): table for table in tables if table.on_search_path}
        self._memory: dict[tuple[object, ...], object] = {}
        builder = Builder(self)
        self.top = builder.build(text)
        self.frames = builder.frames
        """Each comes after those that it reads."""
        self.unparsed_views = builder.unparsed_views
        for frame in reversed(self.frames):
            _find_what_is_used(frame)

    def table(self, schema: str, name: str) -> Table | None:
        return self._tables.get((schema, name))

    def once(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Remembers the result. Without this, what recurs through CTEs would be worked out again at each level."""
        if (work, *arguments) not in self._memory:
            self.deadline.check()
            self._memory[work, *arguments] = work(*arguments)
        return cast(T, self._memory[work, *arguments])

    @cached_property
    def matched_nothing(self) -> bool:
        """It returned no rows, or only aggregates that are all 0 or NULL."""
        returned = self.returned
        if not returned:
            return False
        if returned.count != 1:
            return not returned.count
        places = range(len(returned.names))
        if self.top and self.top.is_total and len(self.top.outputs) == len(places):
            values = [output.value for output in self.top.outputs]
            return all(returned.is_blank(place) for place in places if _has_aggregate(values[place]))
        return all(map(returned.is_blank, places))

    def is_proved_by_the_rows(self, frame: Frame, condition: Node) -> bool:
        """The result shows that some row has met this condition."""
        return frame in self._frames_with_rows and any(condition is required for required in frame.required)

    def cells(self, frame: Frame, value: Node) -> list[Cell] | None:
        """What was returned for an expression of the outermost frame, if it is one of the result's columns."""
        returned = self.returned
        if not returned or frame is not self.top or len(frame.outputs) != len(returned.names):
            return None
        for place, output in enumerate(frame.outputs):
            is_in_place = not isinstance(output.value, Ref) or output.name == returned.names[place]
            if is_in_place and frame.is_same(output.value, value):
                return returned.column(place)
        return None

    @cached_property
    def _frames_with_rows(self) -> set[Frame]:
        """Those in which some row is known to have passed the WHERE."""
        found = {self.top} if self.top and self.returned and not self.matched_nothing else set()
        for frame in reversed(self.frames):
            if frame not in found:
                continue
            for inner in _frames_needed_by(frame):
                # A total gives a row even where none passed.
                if not inner.is_total or inner.node.args.get("having"):
                    found.add(inner)
        return found


def _frames_needed_by(frame: Frame) -> Iterator[Frame]:
    yield from (source.inner for source in frame.sources if source.inner and not source.is_optional)
    required = set(map(id, frame.required))
    for inner in frame.subqueries:
        test = around(inner.node)
        test = around(test) if isinstance(test, exp.Subquery) else test
        if id(test) in required and isinstance(test, exp.In | exp.Exists | exp.EQ):
            yield inner


def _has_aggregate(value: Node | Ref) -> bool:
    return not isinstance(value, Ref) and any(map(is_aggregate, within(value)))


def _find_what_is_used(frame: Frame) -> None:
    """A fault in a view's column that nobody reads makes no answer wrong. The frame's readers must be done first."""
    if not any(frame.node.args.get(clause) for clause in ("order", "distinct")):
        unused = [output.value for output in frame.outputs if not output.is_used]
        grouped = set(map(id, frame.groups))
        dropped: set[int] = set()
        for value in unused:
            if not isinstance(value, Ref) and id(value) not in grouped:
                dropped.update(map(id, within(value)))
        frame.used_nodes = [node for node in frame.nodes if id(node) not in dropped]
    refs = [frame.ref(column) for column in frame.own(exp.Column)]
    refs += (output.value for output in frame.outputs if output.is_used and isinstance(output.value, Ref))
    for ref in [*refs, *(ref for pair in frame.merged for ref in pair)]:
        if ref and ref.output:
            ref.output.is_used = True
