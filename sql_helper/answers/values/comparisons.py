"""The places where a frame compares a column's text with values that its author wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import (
    JSON_TEXT,
    Node,
    array_items,
    bare,
    contained_path,
    function_name,
    is_assignment,
    is_negated,
    json_path,
    string_value,
    uncast,
)
from sql_helper.sql import quote

_TEXT_TYPES = "text", "varchar", "char", "citext", "name"
_NUMBERS_AND_DATES = "int", "bigint", "smallint", "numeric", "date", "time", "uuid"
_KEEP_TEXT = exp.Lower, exp.Upper, exp.Trim, exp.Initcap, exp.Coalesce, exp.Nullif


class Written(NamedTuple):
    value: str
    node: Node | None
    """Its literal, if it has one of its own."""


@dataclass(frozen=True)
class ValueTest:
    node: Node
    """The whole condition."""
    ref: Ref
    subject: Node
    """The column, or an expression of it alone."""
    values: Sequence[Written]
    operator: str = "="
    """Or LIKE or ILIKE."""
    is_negative: bool = False
    is_of_elements: bool = False
    """The subject is an array."""
    keys: Sequence[str] = ()
    """The subject is a document, and this is the way to its text."""

    @property
    def is_plain(self) -> bool:
        return isinstance(bare(self.subject), exp.Column) and not self.is_of_elements and not self.keys

    @property
    def all_keys(self) -> list[str]:
        paths = filter(None, map(json_path, self.subject.find_all(*JSON_TEXT)))
        return [*(key for _, keys in paths for key in keys), *self.keys]

    def sql(self, frame: Frame) -> str:
        """For the texts that are compared."""
        written = frame.text.operand(self.subject)
        if self.keys:
            return f"{written} #>> ARRAY[{', '.join(map(quote.literal, self.keys))}]"
        return f"unnest({written})" if self.is_of_elements else written


def value_tests(frame: Frame) -> Iterator[ValueTest]:
    for node in frame.own(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ):
        if not is_assignment(node):
            yield from _of_comparison(frame, node)
    for node in frame.own(exp.In):
        yield from _of_text(frame, node, node.this, _written(node.expressions), is_negated(node))
    for case in frame.own(exp.Case):
        if case.this:
            yield from _of_text(frame, case, case.this, _written([branch.this for branch in case.args["ifs"]]), False)
    for node in frame.own(exp.Like, exp.ILike):
        yield from _of_text(frame, node, node.this, _written([node.expression]), is_negated(node), node.key.upper())
    for node in frame.own(exp.ArrayContainsAll, exp.ArrayOverlaps):
        yield from _of_containment(frame, node)


def _of_comparison(frame: Frame, node: Node) -> Iterator[ValueTest]:
    is_negative = isinstance(node, exp.NEQ | exp.NullSafeNEQ) != is_negated(node)
    right = node.expression
    if isinstance(right, exp.Any | exp.All) or function_name(right) == "all":
        array = uncast(right.expressions[0] if isinstance(right, exp.Anonymous) else right.this)
        yield from _of_text(frame, node, node.this, _items_of(array), is_negative)
        yield from _of_array(frame, node, array, _written([node.this]), is_negative)
    elif isinstance(node.this, exp.Tuple) and isinstance(right, exp.Tuple):
        for subject, value in zip(node.this.expressions, right.expressions, strict=False):
            yield from _of_text(frame, subject, subject, _written([value]), is_negative)
    else:
        yield from _of_text(frame, node, node.this, _written([right]), is_negative)
        yield from _of_text(frame, node, right, _written([node.this]), is_negative)


def _of_containment(frame: Frame, node: Node) -> Iterator[ValueTest]:
    ref, right = frame.ref(node.this), uncast(node.expression)
    contained = contained_path(string_value(right) or "") if ref and ref.type == "jsonb" else None
    if ref and contained:
        keys, value = contained
        if isinstance(value, str):
            yield ValueTest(node, ref, node.this, [Written(value, None)], is_negative=is_negated(node), keys=keys)
    yield from _of_array(frame, node, node.this, _items_of(right), is_negated(node))


def _of_array(frame: Frame, node: Node, array: Node, values: list[Written], is_negative: bool) -> Iterator[ValueTest]:
    ref = frame.ref(array)
    if ref and values and ref.type.startswith(_TEXT_TYPES) and ref.type.endswith("[]"):
        yield ValueTest(node, ref, array, values, is_negative=is_negative, is_of_elements=True)


def _of_text(
    frame: Frame, node: Node, subject: Node, values: list[Written], is_negative: bool, operator: str = "="
) -> Iterator[ValueTest]:
    ref = _column_of_text(frame, subject) if values else None
    if ref:
        yield ValueTest(node, ref, subject, values, operator, is_negative)


def _column_of_text(frame: Frame, subject: Node) -> Ref | None:
    """The one column that the subject is made of, if the subject is text."""
    refs = set(frame.refs_in(subject))
    if len(refs) != 1 or subject.find(exp.Select, exp.AggFunc, exp.Window):
        return None
    ref = refs.pop()
    inner = bare(subject)
    while isinstance(inner, _KEEP_TEXT):
        inner = bare(inner.this)
    if not ref or isinstance(inner, JSON_TEXT):
        return ref
    if isinstance(inner, exp.Cast) and inner.to.is_type("text", "varchar"):
        return None if ref.type.startswith(_NUMBERS_AND_DATES) else ref
    return ref if frame.ref(inner) and _is_text(ref) else None


def _is_text(ref: Ref) -> bool:
    if ref.type:
        return ref.type.startswith(_TEXT_TYPES) and not ref.type.endswith("[]")
    return isinstance(ref.expression, (*JSON_TEXT, exp.Lower, exp.Upper, exp.Trim))


def _items_of(array: Node) -> list[Written]:
    if isinstance(array, exp.Array):
        return _written(array.expressions)
    return [Written(item, None) for item in array_items(string_value(array) or "") if item]


def _written(nodes: Sequence[Node]) -> list[Written]:
    """The strings among them, but for an empty one: testing for that is a precaution, and claims nothing."""
    literals = [(string_value(uncast(node)), uncast(node)) for node in nodes]
    return [Written(value, node) for value, node in literals if value]
