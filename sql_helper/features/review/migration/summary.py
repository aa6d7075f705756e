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
class _Locking:
    lock: Lock = Lock.ACCESS_SHARE
    work: set[Work] = field(default_factory=set)
    lines: list[int] = field(default_factory=list)
    """Those that take that lock."""
    partitions: int = 0
    """How many partitions its line stands for."""


def table_lines(steps: Sequence[Step], sizes: Sizes, partitions: Partitions) -> Iterator[tuple[list[int], str]]:
    """From the strongest lock. `partitions` are as they were before the script."""
    lockings: dict[Relation, _Locking] = defaultdict(_Locking)
    for step in steps:
        for table, lock in step.effects.locks.items():
            if table.is_live and table.is_for_rows:
                locking = lockings[table]
                if lock > locking.lock:
                    locking.lock, locking.lines = lock, []
                if lock == locking.lock:
                    locking.lines.append(step.line)
                locking.work.update(step.effects.work.get(table, ()))
    for parent, children in partitions.items():
        _merge_partitions(lockings, parent, [child for child in children if child not in partitions], len(children))
    for table, locking in sorted(lockings.items(), key=lambda item: -item[1].lock):
        among = f", {count(locking.partitions, 'partition')}" if locking.partitions else ""
        work = _work(locking.work)
        if not locking.partitions and _has_rewritten_partition(table, lockings, partitions):
            work = "rewrites the table in the partitions listed"
        yield locking.lines, f"{table} ({sizes.of(table)}{among}): {locking.lock}, {work}"


def _has_rewritten_partition(table: Relation, lockings: dict[Relation, _Locking], partitions: Partitions) -> bool:
    for child in partitions.get(table, ()):
        is_rewritten = child in lockings and lockings[child].work & {Work.REWRITE, Work.EMPTY}
        if is_rewritten or _has_rewritten_partition(child, lockings, partitions):
            return True
    return False


def _merge_partitions(
    lockings: dict[Relation, _Locking], parent: Relation, leaves: list[Relation], children: int
) -> None:
    """Leaves only the parent's entry, if all its partitions get the same lock and work."""
    if parent not in lockings or not leaves or len(leaves) < children or any(leaf not in lockings for leaf in leaves):
        return
    first = lockings[leaves[0]]
    if all((lockings[leaf].lock, lockings[leaf].work) == (lockings[parent].lock, first.work) for leaf in leaves):
        lockings[parent].work, lockings[parent].partitions = first.work, len(leaves)
        for leaf in leaves:
            del lockings[leaf]


def _work(work: set[Work]) -> str:
    for rewrite in Work.REWRITE, Work.EMPTY:
        if rewrite in work:
            return str(rewrite.value)
    lighter = [one.value for one in (Work.REINDEX, Work.INDEX, Work.SCAN) if one in work]
    return ", ".join(["no rewrite", *lighter])


def lines_label(lines: Sequence[int]) -> str:
    lines = sorted(set(lines))
    listed = ", ".join(map(str, lines[:_MOST_LINES_LISTED]))
    if len(lines) > _MOST_LINES_LISTED:
        listed += f"-{lines[-1]}"
    return f"{plural(len(lines), 'line')} {listed}"
