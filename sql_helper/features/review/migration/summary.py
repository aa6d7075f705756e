"""One line for each table that a script locks, with the strongest lock and the work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sql_helper.features.review.migration.effects import Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import Relation
from sql_helper.features.review.migration.sizes import Sizes
from sql_helper.features.review.migration.walk import Step
from sql_helper.text.wording import count, plural

Partitions = dict[Relation, list[Relation]]
_MOST_LINES_LISTED = 20


@dataclass
class _Use:
    lock: Lock = Lock.ACCESS_SHARE
    work: set[Work] = field(default_factory=set)
    lines: list[int] = field(default_factory=list)
    """Those that take that lock."""
    partitions: int = 0
    """How many it speaks for."""


def table_lines(steps: Sequence[Step], sizes: Sizes, partitions: Partitions) -> Iterator[tuple[list[int], str]]:
    """From the strongest lock. `partitions` are as they were before the script."""
    uses: dict[Relation, _Use] = defaultdict(_Use)
    for step in steps:
        for table, lock in step.effects.locks.items():
            if table.is_live and table.is_for_rows:
                use = uses[table]
                if lock > use.lock:
                    use.lock, use.lines = lock, []
                if lock == use.lock:
                    use.lines.append(step.line)
                use.work.update(step.effects.work.get(table, ()))
    for parent, children in partitions.items():
        _fold(uses, parent, [child for child in children if child not in partitions], len(children))
    for table, use in sorted(uses.items(), key=lambda item: -item[1].lock):
        among = f", {count(use.partitions, 'partition')}" if use.partitions else ""
        work = _work(use.work)
        if not use.partitions and _has_rewritten_partition(table, uses, partitions):
            work = "rewrites the table in the partitions listed"
        yield use.lines, f"{table} ({sizes.of(table)}{among}): {use.lock}, {work}"


def _has_rewritten_partition(table: Relation, uses: dict[Relation, _Use], partitions: Partitions) -> bool:
    for child in partitions.get(table, ()):
        is_rewritten = child in uses and uses[child].work & {Work.REWRITE, Work.EMPTY}
        if is_rewritten or _has_rewritten_partition(child, uses, partitions):
            return True
    return False


def _fold(uses: dict[Relation, _Use], parent: Relation, leaves: list[Relation], children: int) -> None:
    """A parent speaks for its partitions where all of them fare alike."""
    if parent not in uses or not leaves or len(leaves) < children or any(leaf not in uses for leaf in leaves):
        return
    first = uses[leaves[0]]
    if all((uses[leaf].lock, uses[leaf].work) == (uses[parent].lock, first.work) for leaf in leaves):
        uses[parent].work, uses[parent].partitions = first.work, len(leaves)
        for leaf in leaves:
            del uses[leaf]


def _work(work: set[Work]) -> str:
    for rewrite in Work.REWRITE, Work.EMPTY:
        if rewrite in work:
            return str(rewrite.value)
    return ", ".join(["no rewrite", *(one.value for one in (Work.REINDEX, Work.INDEX, Work.SCAN) if one in work)])


def lines_label(lines: Sequence[int]) -> str:
    lines = sorted(set(lines))
    listed = ", ".join(map(str, lines[:_MOST_LINES_LISTED]))
    if lines[_MOST_LINES_LISTED:]:
        listed += f"-{lines[-1]}"
    return f"{plural(len(lines), 'line')} {listed}"
