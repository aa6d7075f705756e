"""Which conditions cannot hold for a NULL."""

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, Ref, bare

_COMPARISONS = exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.RegexpLike
_PASS_NULL_ON = (
    exp.Cast,
    exp.Lower,
    exp.Upper,
    exp.Date,
    exp.TimestampTrunc,
    exp.Length,
    exp.Abs,
    exp.Paren,
    exp.AtTimeZone,
    exp.JSONExtract,
    exp.JSONExtractScalar,
)
_ARITHMETIC = exp.Add, exp.Sub, exp.Mul, exp.Div


def rejects_null(frame: Frame, condition: Node, *, tests: bool = False) -> set[Ref]:
    """The columns that are never NULL in a row that passes. `tests` counts IS NOT NULL too."""
    condition = bare(condition)
    negated = isinstance(condition, exp.Not)
    if negated:
        condition = bare(condition.this)
    if isinstance(condition, exp.Is):
        is_not_null = isinstance(condition.expression, exp.Null) and negated != bool(condition.args.get("negate"))
        return _operands(frame, condition.this) if tests and is_not_null else set()
    if isinstance(condition, exp.Or | exp.And) and not negated:
        sides = [rejects_null(frame, side, tests=tests) for side in (condition.this, condition.expression)]
        if isinstance(condition, exp.And):
            return sides[0] | sides[1]
        return sides[0] & sides[1] if tests else {r for r in sides[0] if r.source in {o.source for o in sides[1]}}
    if isinstance(condition, _COMPARISONS):
        return _operands(frame, condition.this) | _operands(frame, condition.expression)
    return _operands(frame, condition.this if isinstance(condition, exp.In | exp.Between) else condition)


def _operands(frame: Frame, node: Node) -> set[Ref]:
    if isinstance(node, _PASS_NULL_ON):
        return _operands(frame, node.this)
    if isinstance(node, exp.Extract):
        return _operands(frame, node.expression)
    if isinstance(node, _ARITHMETIC):
        return _operands(frame, node.this) | _operands(frame, node.expression)
    return {ref} if (ref := frame.ref(node)) else set()
