"""Statements that are slower than they were, and those that take the time now."""

from collections.abc import Mapping

from sql_helper.features.health import recorded, sessions, wording
from sql_helper.features.health.history import LEAST_CALLS, Reading, Totals
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.results.findings import Finding, Severity
from sql_helper.text.wording import count, duration

_LISTED = 10
# Less lost time than this could be one stall.
_LEAST_SECONDS_LOST = 0.02


async def check(probe: Probe) -> Results:
    schema = await recorded.find_schema(probe)
    if isinstance(schema, Unchecked):
        yield schema
        return
    reading, some_are_hidden = await recorded.read_counters(probe, schema)
    if some_are_hidden:
        yield probe.needs_statistics_role(sessions.HIDDEN)
    history, watched = probe.history, probe.watched
    now: Reading = {}
    if watched and watched.first_reading is not None:
        now = _between(watched.first_reading, reading)
        spells = {**history.record(watched.first_reading), **history.record(reading)}
        spells |= {statement: spell for statement, spell in now.items() if spell.calls >= LEAST_CALLS}
    else:
        if not history.has_a_reading:
            yield Unchecked("there is no earlier call to compare with", "Call again later, or with seconds=10.")
        spells = dict(history.record(reading))

    lost = {statement: _seconds_lost(probe, spell, history.best.get(statement)) for statement, spell in spells.items()}
    slower = sorted((statement for statement in lost if lost[statement]), key=lost.__getitem__, reverse=True)
    busiest = sorted(now, key=lambda statement: now[statement].seconds, reverse=True)[:_LISTED]
    texts = await _texts(probe, schema, [*slower[:_LISTED], *busiest])
    for statement in slower[:_LISTED]:
        yield _slowdown(texts[statement], spells[statement], history.best[statement])
    if len(slower) > _LISTED:
        yield Finding(Severity.WARNING, f"{count(len(slower) - _LISTED, 'more statement')} slower than before")
    if watched:
        heading = f"most time in the {duration(watched.seconds)} watched:"
        yield heading if busiest else f"{heading} no statement ended"
        total = sum(spell.seconds for spell in now.values()) or 1
        for statement in busiest:
            spell = now[statement]
            yield f"  {duration(spell.seconds)} ({spell.seconds / total:.0%}) in {_each(spell)}: {texts[statement]}"


def _between(first: Reading, last: Reading) -> Reading:
    spells = {statement: totals.since(first.get(statement, Totals())) for statement, totals in last.items()}
    return {statement: spell for statement, spell in spells.items() if spell.calls}


def _seconds_lost(probe: Probe, now: Totals, before: Totals | None) -> float:
    """Zero unless it is several times slower."""
    limits = probe.thresholds
    if not before or now.mean < max(before.mean * limits.slower_times, before.mean + limits.slower_by_seconds):
        return 0
    lost = (now.mean - before.mean) * now.calls
    return lost if lost >= _LEAST_SECONDS_LOST else 0


async def _texts(probe: Probe, schema: str, statements: list[int]) -> Mapping[int, str]:
    rows = await probe.rows("texts", statements, schema=schema) if statements else []
    found = {statement: wording.statement(text) for statement, text in rows}
    return {statement: found.get(statement, "(no longer recorded)") for statement in statements}


def _slowdown(text: str, now: Totals, before: Totals) -> Finding:
    times = now.mean / max(before.mean, 1e-6)
    growth_in_rows = now.rows_a_call / max(before.rows_a_call, 1)
    if growth_in_rows > times / 2:
        fix = "It handles more rows than it did: see what its callers now ask for."
    elif now.pages_a_call > 2 * before.pages_a_call:
        causes = "a lost index or a change of plan, or for values that match more rows"
        fix = f'It reads more pages, as after {causes}: diagnose_database(topic="indexes")'
    else:
        fix = 'It reads no more pages, so look for a wait or a busy server: diagnose_database(topic="locks")'
    evidence = f"now: {_each(now)}\nbefore: {_each(before)}"
    return Finding(Severity.WARNING, f"{times:,.0f} times slower than it was: {text}", evidence, fix)


def _each(spell: Totals) -> str:
    mean = f"{spell.mean * 1000:.2g} ms" if spell.mean < 0.01 else duration(spell.mean)
    rows = count(round(spell.rows_a_call), "row")
    pages = count(round(spell.pages_a_call), "page")
    return f"{count(spell.calls, 'call')} of {mean}, {rows} and {pages}"
