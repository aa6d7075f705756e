"""Advises indexes for the large tables that a plan reads whole."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sql_helper.catalog.model import Relation
from sql_helper.features.review.scans import Scan
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.sql.predicates import Predicate, predicates, sort_key

# Past this share of a table, reading all of it is about as quick.
SELECTIVE = 0.05
_MOST_PARTITIONS = 3
_MOST_SIDES = 4
# Expressions that are immutable, and that no rewriting can turn into a condition on the bare column.
_INDEXABLE = re.compile(
    r"^\(*(lower|upper|md5|btrim|\"left\"|to_tsvector\('\w+'::regconfig,)"
    r"|^\(*\S+ (->>?|#>>) .*?'::text(\[\])?\)+(::(integer|bigint|numeric|boolean|uuid))?$"
)
_MIN_OR_MAX = re.compile(r'(?:PARTIAL )?m(?:in|ax)\((?:[\w"]+\.)?([\w"]+)\)')


@dataclass(frozen=True)
class Candidate:
    keys: tuple[str, ...]
    reason: str
    method: str = "btree"
    operator_class: str = ""

    def statement(self, table: Relation) -> str:
        method = "" if self.method == "btree" else f"USING {self.method} "
        return (
            f"CREATE INDEX CONCURRENTLY ON {table} {method}({', '.join(self.keys)} {self.operator_class}".rstrip()
            + ");"
        )


@dataclass(frozen=True)
class Advice:
    """Indexes that together would serve some scans: of one table, or of several partitions of one."""

    candidates: Sequence[Candidate]
    scans: Sequence[Scan]

    @property
    def statements(self) -> list[str]:
        return [candidate.statement(scan.table) for scan in self.scans for candidate in self.candidates]

    def finding(self, evidence: str) -> Finding:
        statements = self.statements
        if len(self.scans) > _MOST_PARTITIONS:
            more = f"-- and likewise on {len(self.scans) - _MOST_PARTITIONS} more partitions"
            statements[_MOST_PARTITIONS * len(self.candidates) :] = [more]
        if any("trgm" in candidate.operator_class for candidate in self.candidates):
            statements.insert(0, "CREATE EXTENSION IF NOT EXISTS pg_trgm;")
        rows = sum(scan.table_rows for scan in self.scans)
        title = f"all ~{rows} rows of {self.scans[0].table.root} are read {self.candidates[0].reason}"
        return Finding(Severity.WARNING, title, evidence, "\n".join(statements))


def index_advice(scans: Sequence[Scan]) -> list[Advice]:
    wanted: dict[tuple[Relation, tuple[Candidate, ...]], dict[Relation, Scan]] = defaultdict(dict)
    for scan in scans:
        found = _candidates(scan) if scan.is_large and scan.table.relkind in "rm" else []
        missing = tuple(each for each in found if not scan.index_on(list(each.keys), each.method, each.operator_class))
        if missing:
            wanted[scan.table.root, missing][scan.table] = scan
    return [Advice(candidates, list(by_table.values())) for (_, candidates), by_table in wanted.items()]


def has_candidate(scan: Scan) -> bool:
    return bool(_candidates(scan))


def _candidates(scan: Scan) -> list[Candidate]:
    found = _candidate(scan)
    if found or scan.step.rows > scan.table_rows * SELECTIVE:
        return [found] if found else []
    # An OR can use indexes only if each of its sides has one.
    for sides in scan.alternatives:
        for_each = dict.fromkeys(_candidate(replace(scan, filters=side)) for side in sides)
        if None not in for_each and len(for_each) <= _MOST_SIDES:
            return list(filter(None, for_each))
    return []


def _candidate(scan: Scan) -> Candidate | None:
    usable = [(key, predicate) for predicate in scan.filters if (key := _key(scan, predicate))]
    equal = list(dict.fromkeys(key for key, p in usable if p.operator == "=" or p.value == "NULL"))[:3]
    ranges = [key for key, predicate in usable if predicate.operator in ("<", "<=", ">", ">=") and key not in equal]
    # An index that serves both the filter and the order can stop at the limit.
    if order := _top_order(scan):
        keys = (*equal, *(key for key in order if key.split(" ")[0] not in equal))
        return Candidate(keys, "and sorted, to keep the first few")
    if "Filter" not in scan.step.facts and (column := _extreme(scan)):
        return Candidate((column,), "to find the least or greatest")
    if scan.step.rows > scan.table_rows * SELECTIVE:
        return _for_join(scan)
    if equal or ranges:
        return Candidate((*equal, *ranges[:1]), "to find a few")
    for key, predicate in usable:
        if predicate.operator == "~~" and re.match(r"'[^%_']", predicate.value):
            return Candidate((key,), "to find a prefix", operator_class="text_pattern_ops")
        if predicate.operator in ("~~", "~~*") and re.search(r"'.*[^%_']{3}.*'", predicate.value):
            return Candidate((key,), "for a pattern that defeats an ordinary index", "gin", "gin_trgm_ops")
        is_container = scan.type_of(predicate).endswith(("jsonb", "[]", "tsvector")) or "to_tsvector" in key
        if predicate.operator in ("@>", "&&", "@@", "?") and is_container:
            return Candidate((key,), "to find a few", "gin")
    return None


def _key(scan: Scan, predicate: Predicate) -> str | None:
    if scan.is_plain(predicate):
        return quote.identifier(predicate.column)
    # The planner only guesses that an expression is selective.
    is_worth_it = _INDEXABLE.match(predicate.expression) and predicate.column not in scan.few_valued
    return f"({predicate.expression})" if is_worth_it else None


def _top_order(scan: Scan) -> list[str]:
    above = [step for step in scan.step.ancestors() if step.kind not in ("Gather", "Gather Merge", "Append", "Result")]
    if [step.kind for step in above[:2]] != ["Sort", "Limit"] or above[1].rows > scan.table_rows * SELECTIVE:
        return []
    if above[1].facts["Startup Cost"] > above[0].facts["Total Cost"] * 1.2 + 2000:  # a deep OFFSET
        return []
    keys = []
    for key in above[0].facts["Sort Key"]:
        found = sort_key(key)
        if not found or not scan.table.column(found[0]):
            return []
        keys.append(found[1])
    return keys


def _extreme(scan: Scan) -> str | None:
    """The column of a lone min() or max()."""
    above = next((step for step in scan.step.ancestors() if step.kind != "Append"), None)
    outputs = above.facts.get("Output", []) if above and above.facts.get("Strategy") == "Plain" else []
    columns = {found[1] if found else None for found in map(_MIN_OR_MAX.fullmatch, outputs)}
    return columns.pop() if len(columns) == 1 else None


def _for_join(scan: Scan) -> Candidate | None:
    """For a join that keeps few of this table's rows, because its other side is small."""
    step = scan.step
    while step.parent and step.parent.kind in ("Hash", "Sort", "Materialize", "Append", "Gather"):
        step = step.parent
    join, alias = step.parent, scan.step.facts["Alias"]
    conditions = (
        [join.facts[key] for key in ("Hash Cond", "Merge Cond", "Join Filter") if key in join.facts] if join else []
    )
    if (
        not join
        or not conditions
        or max(s.rows for s in (join, *join.children) if s is not step) > scan.table_rows * SELECTIVE / 2
    ):
        return None
    if scan.table.parent:  # the join knows the partitions by their parent's alias
        alias = re.sub(r"_\d+$", "", alias)
    on = [
        quote.identifier(p.column)
        for c in conditions
        for p in predicates(c, alias)
        if p.operator == "=" and scan.is_plain(p)
    ]
    return Candidate(tuple(dict.fromkeys(on)), "to join a few") if on else None
