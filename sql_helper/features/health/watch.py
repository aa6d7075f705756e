"""Watches the database for a while, and says what its sessions waited for."""

import asyncio
import time
from collections import Counter

from sql_helper.errors import Error
from sql_helper.features.health import recorded, sessions
from sql_helper.features.health.examiner import Examiner
from sql_helper.features.health.history import Reading, Watched
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.results.findings import Finding, Severity
from sql_helper.text.wording import count, duration

_MOST_SAMPLES = 120
_LEAST_PAUSE_SECONDS = 0.05
_LISTED = 6


async def watch(examiner: Examiner, seconds: float) -> Watched:
    """Between samples it holds no connection."""
    [first_reading] = await examiner.ask(_first_reading)
    started = time.monotonic()
    pause = max(seconds / _MOST_SAMPLES, _LEAST_PAUSE_SECONDS)
    waits: Counter[str] = Counter()
    samples = 0
    while True:
        [rows] = await examiner.ask(lambda probe: probe.rows("waits"))
        waits.update(event for (event,) in rows)
        samples += 1
        left = started + seconds - time.monotonic()
        if left <= 0:
            return Watched(time.monotonic() - started, first_reading, waits, samples)
        examiner.job.waits_for = f"the end of its {seconds:g} s watch"
        await asyncio.sleep(min(pause, left))


async def wait_events(probe: Probe) -> Results:
    watched = probe.watched
    assert watched
    _, gaps = await sessions.clients(probe)
    for gap in gaps:
        yield gap
    busy = watched.waits.total()
    if not busy:
        yield f"wait events: no session was seen at work in {count(watched.samples, 'sample')}"
        return
    shares = ", ".join(f"{event} {seen / busy:.0%}" for event, seen in watched.waits.most_common(_LISTED))
    yield f"wait events, of {busy / watched.samples:.1f} busy sessions on average: {shares}"
    on_locks = sum(seen for event, seen in watched.waits.items() if event.startswith("Lock:")) / watched.samples
    if on_locks >= probe.thresholds.waiting_sessions:
        title = f"on average {on_locks:.1f} sessions waited for locks in the {duration(watched.seconds)} watched"
        yield Finding(Severity.WARNING, title, shares, 'diagnose_database(topic="locks") names those who hold them.')


async def _first_reading(probe: Probe) -> Reading | None:
    """None if the counters cannot be read. The check for slowdowns will fail the same way, and report why."""
    try:
        schema = await recorded.find_schema(probe)
        if isinstance(schema, Unchecked):
            return None
        reading, _ = await recorded.read_counters(probe, schema)
    except Error:
        return None
    return reading
