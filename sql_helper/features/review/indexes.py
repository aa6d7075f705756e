"""Advises indexes for the large tables that a plan reads whole, and tests them where HypoPG is installed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.catalog.model import Relation
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.review.plan import Plan, explain
from sql_helper.features.review.predicates import Predicate, predicates, without_alias
from sql_helper.features.review.scans import Scan
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.sql.tokens import tokenize

# Past this share of a table, reading all of it is about as quick.
SELECTIVE = 0.05
_WORTH_IT = 0.7
_MOST_STATEMENTS = 3
# Expressions that are immutable, and that no rewriting can turn into a condition on the bare column.
_INDEXABLE = re.compile(
    r"^\(*(lower|upper|md5|btrim|\"left\"|to_tsvector\('\w+'::regconfig,)"
    r"|^\(*\S+ (->>?|#>>) .*?'::text(\[\])?\)+(::(integer|bigint|numeric|boolean|uuid))?$"
)
_MIN_OR_MAX = re.compile(r'(?:PARTIAL )?m(?:in|ax)\((?:[\w"]+\.)?([\w"]+)\)')
_HYPOPG = "SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension WHERE extname = 'hypopg'"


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


async def index_advice(session: Session, plan: Plan, scans: Sequence[Scan]) -> list[Finding]:
    wanted: dict[tuple[Relation, Candidate], dict[Relation, Scan]] = defaultdict(dict)
    for scan in scans:
        found = _candidate(scan) if scan.is_large and scan.table.relkind in "rm" else None
        if found and not scan.index_on(list(found.keys), found.method, found.operator_class):
            wanted[scan.table.root, found][scan.table] = scan
    hypopg = await session.fetch(_HYPOPG) if wanted else None
    findings = []
    for (root, candidate), by_table in wanted.items():
        statements = [candidate.statement(table) for table in by_table]
        verdict = "Untested: the HypoPG extension is not installed."
        if hypopg:
            cost = await _cost_with(session, hypopg[0][0], plan, statements)
            if cost is not None and cost > plan.cost * _WORTH_IT:
                continue
            tested = f"Tested with HypoPG: the cost goes from {plan.cost:.0f} to {cost or 0:.0f}."
            verdict = "Untested: HypoPG could not try this index." if cost is None else tested
        if len(statements) > _MOST_STATEMENTS:
            statements[_MOST_STATEMENTS:] = [f"-- and likewise on {len(statements) - _MOST_STATEMENTS} more partitions"]
        if "trgm" in candidate.operator_class:
            statements.insert(0, "CREATE EXTENSION IF NOT EXISTS pg_trgm;")
        rows = sum(scan.table_rows for scan in by_table.values())
        title = f"all ~{rows} rows of {root} are read {candidate.reason}"
        findings.append(Finding(Severity.WARNING, title, verdict, "\n".join(statements)))
    return findings


def has_candidate(scan: Scan) -> bool:
    return _candidate(scan) is not None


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
        tokens = tokenize(key)
        column = scan.table.column(tokens[2].value) if len(tokens) > 2 and tokens[1].key == "." else None
        if not column or any(token.key not in ("desc", "nulls", "first", "last") for token in tokens[3:]):
            return []
        keys.append(without_alias(key, tokens, tokens[0].value))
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


async def _cost_with(session: Session, schema: str, plan: Plan, statements: Sequence[str]) -> float | None:
    # Hypothetical indexes outlive a rollback. Should the reset below never be reached, the connection must go.
    reusable, session.reusable = session.reusable, False
    plain = [statement.replace(" CONCURRENTLY", "", 1) for statement in statements]
    try:
        async with session.savepoint():
            await session.fetch(
                f"SELECT {schema}.hypopg_create_index(s) FROM pg_catalog.unnest($1::text[]) AS s", plain
            )
            cost = (await explain(session, plan.sql)).cost
    except Error as error:
        if error.code is Code.CONNECTION_FAILED:
            raise
        cost = None
    await session.execute(f"SELECT {schema}.hypopg_reset()")
    session.reusable = reusable
    return cost
