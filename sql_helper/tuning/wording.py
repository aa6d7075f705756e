"""Puts advice on indexes into words."""

from collections.abc import Iterator, Mapping, Sequence

from sql_helper.catalog.model import Relation
from sql_helper.results.findings import Finding, Severity
from sql_helper.text.wording import count, size
from sql_helper.tuning.advice import Advice
from sql_helper.tuning.index import Index
from sql_helper.tuning.tables import Tables, Traffic, unseen_tables
from sql_helper.tuning.workload import Planned

NO_HYPOPG = "the HypoPG extension is not installed"
HOW_TO_SEE = "Grant it SELECT on those, or ask as a role that has it."
_MOST_NAMED = 8
_NOTICEABLE = 1.02
_WRITES_FOR_EACH_SCAN = 10


def summary(advice: Advice) -> str:
    """Empty if no index is advised."""
    indexes = [*advice.tested, *advice.untested]
    if not indexes:
        return ""
    octets = sum(index.octets(advice.tables) for index in indexes)
    parts = [f"indexes: {len(indexes)} to add, about {size(octets)} in all"]
    if advice.tested:
        before = sum(query.plan.cost * query.calls for query in advice.outcomes)
        after = sum(outcome.cost * query.calls for query, outcome in advice.outcomes.items())
        parts.append(f"the total cost goes from {before:.0f} to {after:.0f}")
    if advice.untested:
        parts.append(f"{len(advice.untested)} untested")
    return "; ".join(parts)


def unseen(advice: Advice) -> str:
    """What got no advice for want of a privilege. Empty if nothing."""
    names = {name for query in advice.workload for name in unseen_tables(query.plan, advice.tables.snapshot)}
    if not names:
        return ""
    return f"{_listed(sorted(names))}, which this role may read only through a parent or a view"


def findings(advice: Advice) -> list[Finding]:
    """Those that save the most come first."""
    savings = {query: (query.plan.cost - outcome.cost) * query.calls for query, outcome in advice.outcomes.items()}
    tested = sorted(advice.tested, key=lambda index: -sum(savings[query] for query in _users(advice, index)))
    found = [_finding(advice, index, _users(advice, index), _trials(advice, index)) for index in tested]
    for index, asked in advice.untested.items():
        found.append(_finding(advice, index, list(asked), _guesses(advice, index, asked)))
    return found


def _finding(advice: Advice, index: Index, users: Sequence[Planned], evidence: Iterator[str]) -> Finding:
    tables = advice.tables
    lines = list(evidence)
    writers = [query.label for query in advice.workload if query.writes_to(index) and query.label]
    if writers:
        lines.append(f"It adds work to the writes of {_listed(writers)}.")
    if index.definition.where:
        lines.append("It serves only queries that have its WHERE in their own text, not as a parameter.")
    for key in index.keys_that_may_be_too_long(tables):
        lines.append(
            f"{index.table} holds long values, and a B-tree refuses one of over about 2,700 bytes, also in later "
            f"writes. First check max(pg_column_size({key}))."
        )
    lines.append(f"About {size(index.octets(tables))}. {_traffic(index.table, tables)}")
    fix = index.statements(tables)
    if index.definition.has_expression and not index.definition.where:
        fix.append(f"ANALYZE {index.table}; -- gathers the expression's statistics")
    for old in advice.needless.get(index, ()):
        lines.append(f"It makes {old.name} ({size(old.octets)}) needless.")
        fix.append(f"DROP INDEX CONCURRENTLY {old.name}; -- once the new index is built")
    return Finding(Severity.WARNING, _title(index, users), "\n".join(lines), "\n".join(fix))


def _title(index: Index, users: Sequence[Planned]) -> str:
    parts = {part for query in users for part in query.parts_read(index.table)}
    whole = {scan.table: scan.table_rows for query in users for scan in query.scans if scan.is_large}
    rows = sum(whole.get(part, 0) for part in parts)
    if rows:
        return f"all ~{rows} rows of {index.table} are read {index.reason}"
    return f"more rows of {index.table} than need be are read {index.reason}"


def _users(advice: Advice, index: Index) -> list[Planned]:
    return [query for query, outcome in advice.outcomes.items() if index in outcome.used]


def _trials(advice: Advice, index: Index) -> Iterator[str]:
    costs = {query: (query.plan.cost, advice.outcomes[query].cost) for query in _users(advice, index)}
    changes = {query: f"from {before:.0f} to {after:.0f}" for query, (before, after) in costs.items()}
    has_company = any(len(advice.outcomes[query].used) > 1 for query in costs)
    tested = "Tested with HypoPG, with the other indexes here" if has_company else "Tested with HypoPG"
    hurt = [query for query, (before, after) in costs.items() if after > before * _NOTICEABLE]
    helped = [query for query in costs if query not in hurt]
    if helped:
        yield f"{tested}: the cost goes {_listed([_of(query, changes[query]) for query in helped])}."
    if hurt:
        yield f"It hurts: the cost goes {_listed([_of(query, changes[query]) for query in hurt])}."


def _guesses(advice: Advice, index: Index, asked: Mapping[Planned, Index]) -> Iterator[str]:
    why = "HypoPG could not try this index"
    if "hypopg" not in advice.tables.extensions:
        why = NO_HYPOPG
    elif advice.stopped_by and index.can_be_tried:
        why = "the search stopped first"
    labels = [f"{query.label} (cost {query.plan.cost:.0f})" for query in asked if query.label]
    purpose = f" It is for {_listed(labels)}." if labels else ""
    yield f"Untested: {why}.{purpose}"
    for query, its_own in asked.items():
        if its_own.proviso:
            yield f"It helps {query.label or 'the query'} only once {its_own.proviso}."


def _of(query: Planned, change: str) -> str:
    return f"{change} for {query.label}" if query.label else change


def _listed(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _MOST_NAMED} more"] if len(items) > _MOST_NAMED else []
    return ", ".join([*items[:_MOST_NAMED], *more])


def _traffic(table: Relation, tables: Tables) -> str:
    counted = [facts.traffic for facts in tables.parts(table).values() if facts.traffic]
    if not counted:
        return f"This server does not count the writes to {table}."
    inserts, updates, deletes, scans = Traffic(*map(sum, zip(*counted, strict=True)))
    # Filling a table once does not make it a busy one.
    is_heavy = updates + deletes > max(tables.rows(table), scans * _WRITES_FOR_EACH_SCAN)
    writes = f"{count(inserts, 'insert')}, {count(updates, 'update')} and {count(deletes, 'delete')}"
    subject = f"{table} is heavily written: it" if is_heavy else str(table)
    return f"{subject} has had {writes}, to {count(scans, 'scan')}."
