"""Works out, from real keys, which of a query's sources have at most one row for each row of others."""

from collections.abc import Collection, Iterable

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, Ref, Source

Key = Collection[str]


def keys_of(source: Source) -> list[Key] | None:
    """Sets of columns that are unique in it. None if there is no telling."""
    if relation := source.relation:
        guessed = [key.target_columns for key in relation.referenced_by]
        is_known = relation.unique_keys or guessed or (relation.references and relation.relkind != "v")
        return [*relation.unique_keys, *guessed] if is_known else None
    if not (inner := source.inner):
        return None
    if is_one_row(inner):
        return [()]
    if (columns := unique_expressions(inner)) is not None:
        key = [name for name, value in source.outputs.items() if any(_same(inner, value, c) for c in columns)]
        if len(key) < len(columns):
            return None
        # A column that follows from another, as a name from an id, adds nothing to the key.
        alone = [[name] for name in key if _follow_from(inner, Ref(source, name).inside, columns)]
        return [key, *alone]
    if any(keys_of(part) is None for part in inner.sources) or inner.node.args.get("limit"):
        return None
    names = {Ref(source, name).inside: name for name in source.outputs}
    return [
        [names[Ref(part, column)] for column in key]
        for part in inner.sources
        if len(determined(inner, [part])) == len(inner.sources)
        for key in keys_of(part) or ()
        if all(Ref(part, column) in names for column in key)
    ]


def unique_expressions(frame: Frame) -> list[Node | Ref] | None:
    """What GROUP BY or DISTINCT makes unique, if it has either."""
    group, distinct = frame.node.args.get("group"), frame.node.args.get("distinct")
    if distinct and (on := distinct.args.get("on")):
        return [frame.resolved(node) for node in on.expressions]
    if group:
        return [frame.resolved(node) for node in group.expressions] or None
    return list(frame.outputs.values()) if distinct else None


def is_one_row(frame: Frame) -> bool:
    limit = frame.node.args.get("limit")
    if limit and limit.expression and limit.expression.name == "1":
        return True
    return is_total(frame) or len(determined(frame, [])) == len(frame.sources)


def is_total(frame: Frame) -> bool:
    aggregates = (node for node in frame.own(exp.AggFunc) if not node.find_ancestor(exp.Window))
    return not frame.node.args.get("group") and any(aggregates)


def determined(
    frame: Frame, sources: Iterable[Source], fixed: Iterable[Ref] = (), *, lenient: bool = False
) -> set[Source]:
    """The sources whose row is settled once those of `sources`, and the values of `fixed`, are.

    `lenient` also believes what is likely: that a lookup table's name is unique, and that a source with no known
    keys adds no rows.
    """
    settled, known = set(sources), set(fixed)
    rules: list[tuple[Ref, list[Ref | None]]] = [(a, [b]) for pair in frame.merged for a, b in (pair, pair[::-1])]
    for condition in frame.conditions:
        if isinstance(condition, exp.EQ):
            for one, other in (condition.this, condition.expression), (condition.expression, condition.this):
                if (ref := frame.ref(one)) and not isinstance(other, exp.Any):
                    inputs = (frame.ref(column) for column in other.find_all(exp.Column))
                    rules.append((ref, [r for r in inputs if not r or r.source in frame.sources]))
    keys = {source: keys_of(source) for source in frame.sources}
    if lenient:
        settled.update(source for source in frame.sources if keys[source] is None)
    while True:
        size = len(settled) + len(known)
        known.update(ref for ref, inputs in rules if all(r and (r in known or r.source in settled) for r in inputs))
        for source in frame.sources:
            has_key = any(all(Ref(source, name) in known for name in key) for key in keys[source] or ())
            if has_key or (lenient and any(ref.source is source and _names_its_row(ref) for ref in known)):
                settled.add(source)
        if len(settled) + len(known) == size:
            return settled


def _names_its_row(ref: Ref) -> bool:
    origin = ref.origin
    is_text = origin and origin[1].type.startswith(("text", "varchar", "char", "citext"))
    label = ref.name.lower().endswith(("name", "title", "label", "code", "email")) or (
        origin and origin[0].name == ref.name
    )
    return bool(is_text and label)


def _same(frame: Frame, one: Node | Ref | None, other: Node | Ref) -> bool:
    first, second = (value if isinstance(value, Ref) else frame.ref(value) or value for value in (one, other))
    return first == second


def _follow_from(frame: Frame, ref: Ref | None, columns: list[Node | Ref]) -> bool:
    refs = [column if isinstance(column, Ref) else frame.ref(column) for column in columns]
    settled = determined(frame, [], [ref]) if ref else set()
    return all(other and other.source in settled for other in refs)
