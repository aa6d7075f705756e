"""How often a block is found in PostgreSQL's own cache."""

from sql_helper.features.health.probe import NOT_COUNTING, Probe, Results
from sql_helper.features.health.wording import grouped, name
from sql_helper.results.findings import Severity
from sql_helper.text.wording import size

_FIX = "Look for large scans of these with review_sql; else raise shared_buffers, to about a quarter of memory."


async def hits(probe: Probe) -> Results:
    if not probe.counts_activity:
        yield NOT_COUNTING
        return
    for found, read, shared_buffers in await probe.rows("cache", probe.thresholds.cache_blocks_read):
        share = found / (found + read)
        if share < probe.thresholds.cache_hit_share:
            title = f"cache hits are {share:.0%} of {found + read:,} block reads, with shared_buffers {shared_buffers}"
            rows = [row for row in await probe.rows("cache_misses") if row["bytes"]]
            # Only a note, as the operating system's cache may have served the misses.
            yield grouped(Severity.NOTE, title, rows, lambda row: f"{name(row)}: {size(row['bytes'])} missed", _FIX)
