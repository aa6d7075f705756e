"""What makes a plan slow, other than a missing index."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sql_helper.catalog.model import Relation
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import mentions, quote
from sql_helper.sql.layout import on_one_line
from sql_helper.sql.predicates import HAS_ELEMENT, Predicate, as_containment
from sql_helper.sql.statement import Statement
from sql_helper.text.wording import one_line
from sql_helper.tuning.candidates import obvious
from sql_helper.tuning.plan import Plan, PlanNode
from sql_helper.tuning.scans import SELECTIVE, Scan

_HUGE_ROWS = 1_000_000
_MANY_ROWS = 100_000
_DEEP_OFFSET = 5000
_BAD_ESTIMATE = 10
_SHORT_FIX = 1500


def speed_findings(statement: Statement, plan: Plan, scans: Sequence[Scan]) -> Iterator[Finding]:
    by_root: dict[Relation, list[Scan]] = defaultdict(list)
    for scan in scans:
        by_root[scan.table.root].append(scan)
    for root, family in by_root.items():
        found = [*_unpruned(root, family)] or [*_defeated(statement, family[0])]
        yield from found or _large_scan(root, family)
    yield from _deep_offset(statement)
    if plan.milliseconds is not None:
        yield from _bad_estimates(scans)
        yield from (finding for step in plan.root.walk() if (finding := _spill(step)))


def where_time_went(plan: Plan) -> list[str]:
    own = {step: step.milliseconds - sum(child.milliseconds for child in step.children) for step in plan.root.walk()}
    total = max(plan.root.milliseconds, 0.001)
    top = sorted(own, key=own.__getitem__, reverse=True)[:3]
    shares = [f"{step.title} {min(1, own[step] / total):.0%}" for step in top if own[step] > total / 10]
    return [f"time went to: {', '.join(shares)}"] if plan.milliseconds is not None and shares else []


def _defeated(statement: Statement, scan: Scan) -> Iterator[Finding]:
    for predicate in scan.filters if scan.is_large and not obvious(scan) else ():
        column = quote.identifier(predicate.column)
        is_array_test = predicate.operator == HAS_ELEMENT and scan.is_plain(predicate)
        index = scan.index_on(predicate.column, "gin" if is_array_test else "btree")
        is_selective = scan.keeps_few and not scan.has_few_values(predicate.column)
        if not index and not is_selective:
            continue
        what = f"index {index.name}" if index else "any index"
        harm = f"defeats {what} on {column}, so all ~{scan.table_rows} rows of {scan.table} are read"
        if is_array_test:
            why = "A GIN index serves @>, which finds the same rows."
            yield Finding(Severity.WARNING, f"= ANY ({column}) {harm}", why, _containment(statement, scan, predicate))
        elif not scan.is_plain(predicate):
            why = "An index is used only when its column stands alone on one side of the comparison."
            title = f"{one_line(predicate.expression, 120)} {harm}"
            yield Finding(Severity.WARNING, title, why, _bare_column(scan, predicate))


def _containment(statement: Statement, scan: Scan, predicate: Predicate) -> str:
    array_type = scan.type_of(predicate)
    mended = as_containment(statement, predicate.column, array_type)
    if mended and len(mended) <= _SHORT_FIX:
        return on_one_line(mended)
    return f"write the condition as {quote.identifier(predicate.column)} @> ARRAY[value]::{array_type}"


def _unpruned(root: Relation, family: Sequence[Scan]) -> Iterator[Finding]:
    partitions, scan = {member for member in root.family() if not member.children}, family[0]
    if not scan.facts.partition_key or len(partitions) < 2 or {each.table for each in family} != partitions:
        return
    on_key = [predicate for predicate in scan.filters if predicate.column in scan.facts.partition_key]
    title = f"no partition of {root} is pruned: all {len(partitions)} are read"
    if on_key and not any(map(scan.is_plain, on_key)):
        evidence = f"{one_line(on_key[0].expression, 120)} hides the partition key from the planner."
        yield Finding(Severity.WARNING, title, evidence, _bare_column(scan, on_key[0]))
    elif scan.filters and not on_key and sum(each.table_rows for each in family if each.is_large) >= _MANY_ROWS:
        yield Finding(
            Severity.NOTE, title, fix=f"add a condition on {quote.identifiers(scan.facts.partition_key)} if you can"
        )


def _bare_column(scan: Scan, predicate: Predicate) -> str:
    column, expression = quote.identifier(predicate.column), predicate.expression
    literal = re.match(r"\(?'?([^']*?)'?\)?(::|$)", predicate.value)
    value = literal[1] if literal and predicate.operator == "=" else None
    if value and scan.type_of(predicate).startswith(("timestamp", "date")):
        unit = re.match(r"date_trunc\('(\w+)'", expression)
        if re.fullmatch(r"\d{4}", value) and "year" in expression.lower():
            return f"WHERE {column} >= '{value}-01-01' AND {column} < '{int(value) + 1}-01-01'"
        if unit or re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            start, step = f"{scan.type_of(predicate)} '{value}'", (unit[1] if unit else "day")
            return f"WHERE {column} >= {start} AND {column} < {start} + interval '{'3 months' if step == 'quarter' else '1 ' + step}'"
    if scan.type_of(predicate).startswith(("timestamp", "date")):
        return f"compare {column} itself with a range: WHERE {column} >= $1 AND {column} < $2"
    if value and re.fullmatch(r"\(.*\)::\w+", expression) and expression.count("(") == 1:
        return f"WHERE {column} = {quote.shown(value.removesuffix('.0'))}"
    return f"move the calculation to the other side, so that the condition starts: WHERE {column} {predicate.operator}"


def _large_scan(root: Relation, family: Sequence[Scan]) -> Iterator[Finding]:
    whole = [scan for scan in family if scan.is_large and not obvious(scan)]
    stops_early = any(scan.step.parent and scan.step.parent.kind == "Limit" and not scan.filters for scan in whole)
    rows, kept = sum(scan.table_rows for scan in whole), sum(scan.step.rows for scan in whole)
    if not stops_early and (rows >= _HUGE_ROWS or (rows >= _MANY_ROWS and kept <= rows * SELECTIVE)):
        yield Finding(
            Severity.NOTE, f"all ~{rows} rows of {root} are read, by a sequential scan that keeps ~{kept:.0f}"
        )


def _deep_offset(statement: Statement) -> Iterator[Finding]:
    for count in mentions.offsets(statement):
        if count >= _DEEP_OFFSET:
            yield Finding(
                Severity.WARNING,
                f"OFFSET {count} reads and throws away that many rows for every page",
                "Keyset paging costs the same for any page, given an index on a unique sort key.",
                "WHERE key > $1 ORDER BY key LIMIT n, with the last key of the page before as $1",
            )


def _bad_estimates(scans: Sequence[Scan]) -> Iterator[Finding]:
    for scan in scans:
        facts = scan.step.facts
        low, high = sorted([facts["Plan Rows"], facts["Actual Rows"]])
        # A step that was stopped early returns fewer rows than any right estimate.
        may_stop = any(
            s.kind in ("Limit", "Merge Join") or s.facts.get("Join Type") in ("Semi", "Anti")
            for s in scan.step.ancestors()
        )
        stopped = may_stop and facts["Actual Rows"] < facts["Plan Rows"]
        if facts["Actual Loops"] and high >= 1000 and high >= _BAD_ESTIMATE * max(low, 1) and not stopped:
            columns = list(dict.fromkeys(p.column for p in scan.filters if scan.is_plain(p)))
            name = quote.identifier(scan.table.name[:50] + "_stats")
            together = f"CREATE STATISTICS {name} ON {quote.identifiers(columns)} FROM {scan.table}; "
            yield Finding(
                Severity.WARNING,
                f"the estimate for {scan.table} is far off: {facts['Plan Rows']:.0f} rows expected, {facts['Actual Rows']:.0f} found",
                "Its statistics are stale, or its conditions are related, and the plan may be wrong for it.",
                f"{together if len(columns) > 1 else ''}ANALYZE {scan.table};",
            )


def _spill(step: PlanNode) -> Finding | None:
    facts = step.facts
    sorts = (
        part.get("Sort Space Used", 0)
        for part in (facts, *facts.get("Workers", ()))
        if part.get("Sort Space Type") == "Disk"
    )
    batches = facts.get("Hash Batches", 1)
    kilobytes = (
        max(sorts, default=0) or facts.get("Disk Usage") or (batches > 1 and batches * facts["Peak Memory Usage"])
    )
    if not kilobytes:
        return None
    return Finding(
        Severity.WARNING,
        f"{step.title} spills to disk: about {kilobytes / 1024:.1f} MB did not fit in work_mem",
        "Fewer rows or columns would avoid it, as would more memory.",
        f"SET work_mem = '{max(8, round(kilobytes * 3 / 1024))}MB';",
    )
