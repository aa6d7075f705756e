"""What a search for a value found, where it did not look, and how to look there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sql_helper.catalog.model import Relation
from sql_helper.features.schema.find.hits import Hit, like_pattern
from sql_helper.features.schema.find.targets import SearchTarget
from sql_helper.features.schema.find.wanted import Likeness, Wanted
from sql_helper.results.reply import Line, Reply, ToolCall, status_size
from sql_helper.sql import quote
from sql_helper.text.wording import count, first_few, shorten

_BYTES = 3000
_MOST_HITS = 25
_MOST_FOR_A_COLUMN = 3
_MOST_NEAR = 6
_LENGTH_STEP = 60


@dataclass
class SearchOutcome:
    wanted: Wanted
    hits: dict[str, Hit] = field(default_factory=dict)
    searched: set[Relation] = field(default_factory=set)
    probed: set[Relation] = field(default_factory=set)
    """Their indexes were asked."""
    in_part: dict[SearchTarget, int] = field(default_factory=dict)
    """With how many rows were read."""
    left_out: dict[str, list[SearchTarget]] = field(default_factory=lambda: defaultdict(list))
    """By the reason."""
    secret_columns: int = 0

    def add(self, hit: Hit) -> None:
        known = self.hits.get(hit.condition)
        if not known or (hit.is_counted, hit.rows) > (known.is_counted, known.rows):
            self.hits[hit.condition] = hit

    def leave_out(self, targets: Sequence[SearchTarget], why: str) -> None:
        if targets:
            self.left_out[why] += targets


def report(outcome: SearchOutcome, cap: int, *, are_named: bool) -> Reply:
    hits = _best(outcome)
    value = quote.shown(shorten(outcome.wanted.text, 100))
    searched = count(len(outcome.searched), "table")
    if hits:
        verdict = f"{count(len(hits), 'match', 'matches')} for {value}, best first; {searched} searched in full"
    else:
        verdict = f"no match for {value} in the {searched} searched in full"
    status: list[Line] = [verdict, *_gaps(outcome, are_named)]
    room = min(cap, _BYTES) - status_size(status) - 100
    shown: list[str] = []
    for line in map(str, hits[:_MOST_HITS]):
        room -= len(line.encode()) + 1
        if room < 0:
            break
        shown.append(line)
    if len(shown) < len(hits):
        status.append(f"{len(hits) - len(shown)} more not shown; narrow the search with tables")
    return Reply(status, shown)


def _best(outcome: SearchOutcome) -> list[Hit]:
    """The row that a value names comes before those that refer to it. What is only near goes if it is really there."""
    hits = sorted(_merge_parts(list(outcome.hits.values())), key=_rank)
    is_there = bool(hits) and hits[0].likeness <= Likeness.PART
    near = [hit for hit in hits if hit.likeness is Likeness.TYPO]
    real = [hit for hit in hits if hit.likeness is not Likeness.TYPO]
    return real if is_there else real + near[:_MOST_NEAR]


def _rank(hit: Hit) -> tuple[int, ...]:
    """The best sorts first."""
    # Among typos, a short value is likelier to be the name that was meant.
    length = len(hit.condition) // _LENGTH_STEP if hit.likeness is Likeness.TYPO else 0
    is_a_key = hit.relation.is_unique([hit.column])
    return hit.likeness, length, not is_a_key, -hit.rows


def _merge_parts(hits: Sequence[Hit]) -> Iterator[Hit]:
    """Many values that have it as a part become one LIKE."""
    alike = defaultdict(list)
    for hit in hits:
        alike[hit.of_all_like_it or hit.condition].append(hit)
    for condition, group in alike.items():
        if len(group) > _MOST_FOR_A_COLUMN:
            yield group[0]._replace(condition=condition, rows=sum(hit.rows for hit in group), is_counted=False)
        else:
            yield from group


def _gaps(outcome: SearchOutcome, are_named: bool) -> Iterator[Line]:
    partly = []
    for target, rows in outcome.in_part.items():
        exception = ", but for its indexes" if target.relation in outcome.probed else ""
        partly.append(f"{target.relation} past its first {rows:,} rows{exception}")
    if partly:
        yield f"not searched: {first_few(partly, '; ')}"
    for why, targets in outcome.left_out.items():
        yield f"not searched ({why}): {first_few([str(target.relation) for target in targets])}"
    if outcome.wanted.unsearched_types:
        yield f"not searched: columns of {outcome.wanted.unsearched_types}"
    if outcome.secret_columns:
        columns = count(outcome.secret_columns, "column whose name suggests", "columns whose names suggest")
        yield f"not searched: {columns} secrets"
    rest = [*outcome.in_part, *(target for targets in outcome.left_out.values() for target in targets)]
    if rest and not are_named:
        arguments = {"value": outcome.wanted.text[:100], "tables": [str(rest[0].relation)]}
        yield "to search one by itself: ", ToolCall("find_value", arguments)
    elif rest:
        yield "to search all of one: ", _long_query(rest[0], outcome.wanted)


def _long_query(target: SearchTarget, wanted: Wanted) -> ToolCall:
    columns = quote.identifiers(target.columns)
    sql = f"SELECT {columns} FROM {target.relation} WHERE concat_ws(' ', {columns}) ILIKE $1 LIMIT 20"
    if len(sql) > 400:
        sql = f"SELECT * FROM {target.relation} AS t WHERE t::text ILIKE $1 LIMIT 3"
    return ToolCall("start_long_query", {"sql": sql, "params": [like_pattern(wanted.text[:100])]})
