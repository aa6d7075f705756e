"""What makes a plan slow, other than a missing index."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sql_helper.catalog.model import Relation
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import mentions, quote
from sql_helper.sql.one_line import on_one_line
from sql_helper.sql.predicates import HAS_ELEMENT, Predicate, as_containment
from sql_helper.sql.statement import Statement
from sql_helper.text.wording import one_line
from sql_helper.tuning.candidates import obvious
from sql_helper.tuning.plan import Plan, PlanNode
from sql_helper.tuning.scans import SELECTIVE, Scan

_HUGE_ROWS = 1_000_000
_MANY_ROWS = 100_000
_DEEP_OFFSET = 5000
_SHORT_FIX = 1500
_BAD_ESTIMATE_FACTOR = 10
_BAD_ESTIMATE_LEAST_ROWS = 1000
_SLOW_STEPS_SHOWN = 3
_SLOW_STEP_LEAST_SHARE = 0.1
_LEAST_WORK_MEM_MB = 8
# Rows take more room in memory than on disk.
_MEMORY_PER_DISK = 3


def speed_findings(statement: Statement, plan: Plan, scans: Sequence[Scan]) -> Iterator[Finding]:
    by_root: dict[Relation, list[Scan]] = defaultdict(list)
    for scan in scans:
        by_root[scan.table.root].append(scan)
    for root, family in by_root.items():
        # Only the first cause that is found is reported.
        yield from (
            list(_unpruned(root, family))
            or list(_defeated_indexes(statement, family[0]))
            or list(_large_scan(root, family))
        )
    yield from _deep_offset(statement)
    if plan.milliseconds is not None:
        yield from _bad_estimates(scans)
        yield from _spills(plan)


def where_time_went(plan: Plan) -> list[str]:
    """A line that names the slowest steps, if the plan was run."""
    if plan.milliseconds is None:
        return []
    total = max(plan.root.milliseconds, 0.001)
    slowest = sorted(plan.root.walk(), key=_own_milliseconds, reverse=True)[:_SLOW_STEPS_SHOWN]
    shares = []
    for step in slowest:
        share = min(1, _own_milliseconds(step) / total)
        if share > _SLOW_STEP_LEAST_SHARE:
            shares.append(f"{step.title} {share:.0%}")
    return [f"time went to: {', '.join(shares)}"] if shares else []


def _own_milliseconds(step: PlanNode) -> float:
    return step.milliseconds - sum(child.milliseconds for child in step.children)


def _defeated_indexes(statement: Statement, scan: Scan) -> Iterator[Finding]:
    if not scan.is_large or obvious(scan):
        return
    for predicate in scan.filters:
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
            fix = _fix_with_containment(statement, scan, predicate)
            yield Finding(Severity.WARNING, f"= ANY ({column}) {harm}", why, fix)
        elif not scan.is_plain(predicate):
            why = "An index is used only when its column stands alone on one side of the comparison."
            title = f"{one_line(predicate.expression, 120)} {harm}"
            yield Finding(Severity.WARNING, title, why, _fix_with_bare_column(scan, predicate))


def _fix_with_containment(statement: Statement, scan: Scan, predicate: Predicate) -> str:
    array_type = scan.type_of(predicate)
    mended = as_containment(statement, predicate.column, array_type)
    if mended and len(mended) <= _SHORT_FIX:
        return on_one_line(mended)
    return f"write the condition as {quote.identifier(predicate.column)} @> ARRAY[value]::{array_type}"


def _unpruned(root: Relation, family: Sequence[Scan]) -> Iterator[Finding]:
    partitions = {member for member in root.family() if not member.children}
    scan = family[0]
    if not scan.facts.partition_key or len(partitions) < 2 or {each.table for each in family} != partitions:
        return
    on_key = [predicate for predicate in scan.filters if predicate.column in scan.facts.partition_key]
    title = f"no partition of {root} is pruned: all {len(partitions)} are read"
    if on_key and not any(map(scan.is_plain, on_key)):
        evidence = f"{one_line(on_key[0].expression, 120)} hides the partition key from the planner."
        yield Finding(Severity.WARNING, title, evidence, _fix_with_bare_column(scan, on_key[0]))
    elif scan.filters and not on_key and sum(each.table_rows for each in family if each.is_large) >= _MANY_ROWS:
        key = quote.identifiers(scan.facts.partition_key)
        yield Finding(Severity.NOTE, title, fix=f"add a condition on {key} if you can")


def _fix_with_bare_column(scan: Scan, predicate: Predicate) -> str:
    """The condition, rewritten so that its column stands alone."""
    column = quote.identifier(predicate.column)
    column_type = scan.type_of(predicate)
    expression = predicate.expression
    value = _equal_literal(predicate)
    if column_type.startswith(("timestamp", "date")):
        return _date_range(column, column_type, expression, value)
    is_only_a_cast = re.fullmatch(r"\(.*\)::\w+", expression) and expression.count("(") == 1
    if value and is_only_a_cast:
        return f"WHERE {column} = {quote.shown(value.removesuffix('.0'))}"
    return f"move the calculation to the other side, so that the condition starts: WHERE {column} {predicate.operator}"


def _equal_literal(predicate: Predicate) -> str:
    """The value that it must equal, without brackets, quotes or a cast. Empty if there is none."""
    literal = re.match(r"\(?'?([^']*?)'?\)?(::|$)", predicate.value)
    return literal[1] if literal and predicate.operator == "=" else ""


def _date_range(column: str, column_type: str, expression: str, value: str) -> str:
    """A range that stands for `expression = value`."""
    if re.fullmatch(r"\d{4}", value) and "year" in expression.lower():
        return f"WHERE {column} >= '{value}-01-01' AND {column} < '{int(value) + 1}-01-01'"
    truncation = re.match(r"date_trunc\('(\w+)'", expression)
    if value and truncation:
        unit = truncation[1]
    elif re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        unit = "day"
    else:
        return f"compare {column} itself with a range: WHERE {column} >= $1 AND {column} < $2"
    start = f"{column_type} '{value}'"
    length = "3 months" if unit == "quarter" else f"1 {unit}"
    return f"WHERE {column} >= {start} AND {column} < {start} + interval '{length}'"


def _large_scan(root: Relation, family: Sequence[Scan]) -> Iterator[Finding]:
    whole = [scan for scan in family if scan.is_large and not obvious(scan)]
    stops_early = any(scan.step.parent and scan.step.parent.kind == "Limit" and not scan.filters for scan in whole)
    rows = sum(scan.table_rows for scan in whole)
    kept = sum(scan.step.rows for scan in whole)
    keeps_few_of_many = rows >= _MANY_ROWS and kept <= rows * SELECTIVE
    if not stops_early and (rows >= _HUGE_ROWS or keeps_few_of_many):
        title = f"all ~{rows} rows of {root} are read, by a sequential scan that keeps ~{kept:.0f}"
        yield Finding(Severity.NOTE, title)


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
        expected, found = scan.step.facts["Plan Rows"], scan.step.facts["Actual Rows"]
        low, high = sorted([expected, found])
        is_far_off = high >= _BAD_ESTIMATE_LEAST_ROWS and high >= _BAD_ESTIMATE_FACTOR * max(low, 1)
        # A step that was stopped early returns fewer rows than any right estimate.
        was_stopped = found < expected and any(map(_may_stop_early, scan.step.ancestors()))
        if is_far_off and scan.step.facts["Actual Loops"] and not was_stopped:
            yield Finding(
                Severity.WARNING,
                f"the estimate for {scan.table} is far off: {expected:.0f} rows expected, {found:.0f} found",
                "Its statistics are stale, or its conditions are related, and the plan may be wrong for it.",
                _fix_for_statistics(scan),
            )


def _may_stop_early(step: PlanNode) -> bool:
    return step.kind in ("Limit", "Merge Join") or step.facts.get("Join Type") in ("Semi", "Anti")


def _fix_for_statistics(scan: Scan) -> str:
    columns = list(dict.fromkeys(predicate.column for predicate in scan.filters if scan.is_plain(predicate)))
    analyze = f"ANALYZE {scan.table};"
    if len(columns) < 2:
        return analyze
    name = quote.identifier(scan.table.name[:50] + "_stats")
    return f"CREATE STATISTICS {name} ON {quote.identifiers(columns)} FROM {scan.table}; {analyze}"


def _spills(plan: Plan) -> Iterator[Finding]:
    for step in plan.root.walk():
        megabytes = _spilled_kilobytes(step) / 1024
        if megabytes:
            work_mem = max(_LEAST_WORK_MEM_MB, round(megabytes * _MEMORY_PER_DISK))
            yield Finding(
                Severity.WARNING,
                f"{step.title} spills to disk: about {megabytes:.1f} MB did not fit in work_mem",
                "Fewer rows or columns would avoid it, as would more memory.",
                f"SET work_mem = '{work_mem}MB';",
            )


def _spilled_kilobytes(step: PlanNode) -> float:
    """A sort, an aggregate and a hash each report it in their own way."""
    facts = step.facts
    processes = [facts, *facts.get("Workers", ())]
    sorts = [one.get("Sort Space Used", 0) for one in processes if one.get("Sort Space Type") == "Disk"]
    if any(sorts):
        return float(max(sorts))
    if facts.get("Disk Usage"):
        return float(facts["Disk Usage"])
    if facts.get("Hash Batches", 1) > 1:
        return float(facts["Hash Batches"] * facts["Peak Memory Usage"])
    return 0
