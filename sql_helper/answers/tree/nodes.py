"""Small questions about sqlglot's nodes."""

import json
from collections.abc import Iterator

from sqlglot import exp

Node = exp.Expr

STATEMENTS = exp.Select, exp.Update, exp.Delete
QUERIES = *STATEMENTS, exp.SetOperation
JSON_TEXT = exp.JSONExtractScalar, exp.JSONBExtractScalar
JSON_STEPS = *JSON_TEXT, exp.JSONExtract, exp.JSONBExtract
_AGGREGATES = "_agg", "bit_and", "bit_or", "xmlagg"
_SET_RETURNING = (
    "_array_elements",
    "_array_elements_text",
    "_each",
    "_each_text",
    "_object_keys",
    "_to_table",
    "_path_query",
)
_SYMBOLS: dict[type, str] = {exp.EQ: "=", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_MIRRORED = {"=": "=", ">": "<", ">=": "<=", "<": ">", "<=": ">="}


def bare(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def uncast(node: Node) -> Node:
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    return node


def conjuncts(condition: Node | None) -> list[Node]:
    if condition is None:
        return []
    condition = bare(condition)
    if isinstance(condition, exp.And):
        return [part for operand in condition.flatten() for part in conjuncts(operand)]
    return [condition]


def around(node: Node) -> Node | None:
    """Its parent, brackets aside."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent


def within(node: Node) -> Iterator[Node]:
    """It and its parts, but not those of its subqueries and CTEs."""
    return node.walk(bfs=False, prune=lambda part: part is not node and isinstance(part, (*QUERIES, exp.With)))


def string_value(node: Node) -> str | None:
    node = bare(node)
    is_string = node.is_string or isinstance(node, exp.ByteString | exp.RawString)  # E'…' and $$…$$
    return node.name if is_string else None


def is_null(node: Node) -> bool:
    return isinstance(uncast(node), exp.Null)


def is_constant(node: Node) -> bool:
    return not node.find(exp.Column, exp.Select, exp.Star, exp.Parameter)


def is_assignment(node: Node) -> bool:
    return node.arg_key == "expressions" and isinstance(node.parent, exp.Update | exp.OnConflict)


def is_negated(node: Node) -> bool:
    return bool(node.args.get("negate")) != isinstance(around(node), exp.Not)


def null_test(node: Node) -> tuple[Node, bool] | None:
    """What IS NULL or IS NOT NULL tests, and whether it asks for NULL."""
    node = bare(node)
    test = bare(node.this) if isinstance(node, exp.Not) else node
    if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
        return test.this, not is_negated(test)
    return None


def comparisons(node: Node) -> Iterator[tuple[Node, str, Node]]:
    """Each way to read it as a left side, a sign and a right side."""
    if isinstance(node, exp.Between):
        yield node.this, ">=", node.args["low"]
        yield node.this, "<=", node.args["high"]
    elif isinstance(node, exp.In):
        yield from ((node.this, "=", item) for item in node.expressions)
    elif type(node) in _SYMBOLS and not is_assignment(node) and not isinstance(node.expression, exp.Any | exp.All):
        sign = _SYMBOLS[type(node)]
        yield node.this, sign, node.expression
        yield node.expression, _MIRRORED[sign], node.this


def function_name(node: Node) -> str:
    if isinstance(node, exp.Explode | exp.Unnest):
        return "unnest"
    if isinstance(node, exp.GenerateSeries):
        return "generate_series"
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key


def is_set_returning(node: Node) -> bool:
    return isinstance(node, exp.Explode | exp.Unnest | exp.GenerateSeries) or _is_call_ending_in(node, _SET_RETURNING)


def _is_call_ending_in(node: Node, endings: tuple[str, ...]) -> bool:
    """For the functions that sqlglot does not know."""
    return isinstance(node, exp.Anonymous) and function_name(node).endswith(endings)


def is_aggregate(node: Node) -> bool:
    """As opposed to the function of a window."""
    is_call = isinstance(node, exp.AggFunc) or _is_call_ending_in(node, _AGGREGATES)
    whole = with_filter(node)
    return is_call and not (isinstance(whole.parent, exp.Window) and whole.arg_key == "this")


def with_filter(call: Node) -> Node:
    return call.parent if isinstance(call.parent, exp.Filter) and call.arg_key == "this" else call


def json_path(node: Node) -> tuple[Node, list[str]] | None:
    """The document and the keys of `doc -> 'a' ->> 'b'`. None unless all the keys are constants."""
    keys: list[str] = []
    node = bare(node)
    while isinstance(node, JSON_STEPS):
        step = _keys_of_step(node)
        if not step:
            return None
        keys[:0] = step
        node = bare(node.this)
    return (node, keys) if keys else None


def _keys_of_step(step: Node) -> list[str] | None:
    if isinstance(step.expression, exp.JSONPath):
        return [str(part.this) for part in step.expression.expressions[1:]]
    written = string_value(uncast(step.expression))
    if written is None:
        return None
    is_list = isinstance(step, exp.JSONBExtract | exp.JSONBExtractScalar) and written.startswith("{")
    return array_items(written) if is_list else [written]


def contained_path(literal: str) -> tuple[list[str], object] | None:
    """The keys and the value of a document for `@>`, if it has just one value."""
    try:
        value = json.loads(literal)
    except (ValueError, RecursionError):
        return None
    keys = []
    while isinstance(value, dict) and len(value) == 1:
        [(key, value)] = value.items()
        keys.append(key)
    return (keys, value) if keys else None


def array_items(literal: str) -> list[str]:
    """Those of an array's literal, if it is a plain one."""
    inside = literal.strip().removeprefix("{").removesuffix("}")
    if not inside or not set(inside).isdisjoint('"{\\'):
        return []
    return [item.strip() for item in inside.split(",")]
