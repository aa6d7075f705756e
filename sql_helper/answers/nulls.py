"""Which values may be NULL, and which conditions cannot hold for one."""

from sqlglot import exp

from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import JSON_STEPS, Node, bare, is_negated, null_test

_COMPARISONS = exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.RegexpLike
_PASS_NULL_ON = (
    *(exp.Cast, exp.Paren, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Abs, exp.Round, exp.Neg),
    *(exp.Date, exp.TimestampTrunc, exp.AtTimeZone, *JSON_STEPS),
)
_ARITHMETIC = exp.Add, exp.Sub, exp.Mul, exp.Div
_NULL_IF_ALL_ARE = exp.Sum, exp.Avg, exp.Min, exp.Max


def rejects_null(frame: Frame, condition: Node, *, counts_tests: bool = False) -> set[Ref]:
    """The columns that are never NULL in a row that passes. With `counts_tests`, IS NOT NULL does that too."""
    test = null_test(condition)
    if test:
        tested, wants_null = test
        return null_with(frame, tested) if counts_tests and not wants_null else set()
    condition = bare(condition)
    if isinstance(condition, exp.Not):
        condition = bare(condition.this)
    if isinstance(condition, exp.Or | exp.And) and not is_negated(condition):
        left, right = (rejects_null(frame, side, counts_tests=counts_tests) for side in condition.iter_expressions())
        if isinstance(condition, exp.And):
            return left | right
        if counts_tests:
            return left & right
        return {ref for ref in left if ref.source in {other.source for other in right}}
    if isinstance(condition, _COMPARISONS):
        return null_with(frame, condition.this) | null_with(frame, condition.expression)
    if isinstance(condition, exp.In | exp.Between):
        return null_with(frame, condition.this)
    return null_with(frame, condition)


def null_with(frame: Frame, node: Node) -> set[Ref]:
    """The columns whose being NULL makes the expression NULL."""
    if isinstance(node, (*_PASS_NULL_ON, *_NULL_IF_ALL_ARE)):
        return null_with(frame, node.this)
    if isinstance(node, exp.Extract):
        return null_with(frame, node.expression)
    if isinstance(node, _ARITHMETIC):
        return null_with(frame, node.this) | null_with(frame, node.expression)
    ref = frame.ref(node)
    return {ref} if ref else set()


def why_null(frame: Frame, ref: Ref) -> str | None:
    """None if it cannot be NULL in the frame's rows, or if there is no telling."""
    level: Frame | None = frame
    for link in ref.chain():
        if not level or link in frame.query.once(_never_null, level):
            return None
        if link.source.is_optional:
            return f"An outer join makes {link} NULL where nothing matches."
        level = link.source.inner
    column = ref.table.column(ref.base.name) if ref.table else None
    if column and not column.not_null:
        return f"{ref.title} may be NULL."
    return None


def _never_null(frame: Frame) -> set[Ref]:
    found: set[Ref] = set()
    for left, right in frame.merged:
        if not left.source.is_optional and not right.source.is_optional:
            found |= {left, right}
    for condition in frame.required:
        found |= rejects_null(frame, condition, counts_tests=True)
    return found
