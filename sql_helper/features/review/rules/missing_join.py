"""Tables that no condition links, so that every row of one is paired with every row of the other."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.keys import determined
from sql_helper.features.review.query import Frame, Ref, Source
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT count(*) FROM products p, categories c WHERE p.price > 9",
    "WITH x AS (SELECT 1 FROM products p JOIN categories c ON p.category_id = p.category_id) SELECT count(*) FROM x",
]
GOOD = [
    "SELECT count(*) FROM products p, categories c WHERE p.category_id = c.category_id",
    "SELECT count(*) FROM products CROSS JOIN categories",
    "SELECT count(*) FROM products, (SELECT avg(price) a FROM products) m, generate_series(1, 2), categories c "
    "WHERE c.category_id = 1",
    "SELECT count(*) FROM categories c, LATERAL (SELECT * FROM products p WHERE p.category_id = c.category_id) x",
    "SELECT count(*) FROM products a, products b WHERE a.price < b.price",
]


def check(frame: Frame) -> Iterator[Finding]:
    columns = (column for condition in frame.conditions for column in condition.find_all(exp.Column))
    if len(frame.sources) < 2 or not all(map(frame.ref, columns)):
        return
    links = [frame.sources_in(c) for c in frame.conditions] + [{a.source, b.source} for a, b in frame.merged]
    harmless = determined(frame, [], lenient=True)
    for number, source in enumerate(frame.sources):
        join, is_lateral = source.join, isinstance(source.node, exp.Lateral)
        is_meant = join and (join.kind == "CROSS" or isinstance(join.args.get("on"), exp.Boolean))
        is_opaque_using = join and join.args.get("using") and not any(source in link for link in links)
        if is_meant or is_lateral or is_opaque_using:
            links.append(set(frame.sources[: number + 1]))
    groups = [{source} for source in frame.sources]
    for link in filter(None, links):
        groups = [group for group in groups if not group & link] + [
            set[Source]().union(*(g for g in groups if g & link))
        ]
    apart = [[s for s in frame.sources if s in group] for group in groups if not group <= harmless]
    if len(apart) > 1:
        yield Finding(
            Severity.CRITICAL,
            f"no join condition links {apart[0][0]} to {apart[1][0]}, so every row is paired with every row",
            "If that is meant, write CROSS JOIN.",
            _fix(frame, apart[0], apart[1]),
        )


def _fix(frame: Frame, one: list[Source], other: list[Source]) -> str:
    for source, target in [pair for a in one for b in other for pair in ((a, b), (b, a))]:
        for key in source.relation.references if source.relation else ():
            if key.target is target.relation:
                pairs = zip(key.columns, key.target_columns, strict=True)
                link = exp.and_(*(Ref(source, a).node().eq(Ref(target, b).node()) for a, b in pairs))
                return frame.query.rewritten(frame.node, lambda node, link=link: node.where(link))  # type: ignore[misc]
    return "add the condition; describe_tables gives the join path between two tables"
