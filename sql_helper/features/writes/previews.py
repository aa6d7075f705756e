"""Picks the source of a script's preview: what it was recorded to do or, failing that, a forecast."""

from contextlib import suppress

from sql_helper.db.session import Session
from sql_helper.errors import Error, Unconfirmed
from sql_helper.features.writes import question
from sql_helper.features.writes.changes import preview
from sql_helper.features.writes.changes.forecast import forecast
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.script import Script

_MOST_STATEMENTS = 10


async def of_first_statement(session: Session, request: Request, script: Script) -> list[str]:
    """Without running it. What a later statement would find depends on those before it."""
    first = request.writes[0] if request.writes else None
    target = script.targets.of(first) if first else None
    if not first or not first.clauses or not target:
        return []
    verdict = await script.judge.first_verdict(session)
    if verdict.has_rules:
        return []
    samples = await forecast(session, first.clauses, target, verdict.volatile_names)
    return preview.of_forecast(target, samples or [], _label(request, 1))


async def of_every_statement(request: Request, script: Script, first_as_forecast: list[str]) -> list[str]:
    """Of a script that has run."""
    recorder = script.recorder
    recorded = {statement.number: statement for statement in recorder.record.statements}
    numbers = sorted(recorded.keys() | recorder.gaps.keys())
    lines = []
    for number in numbers[:_MOST_STATEMENTS]:
        label = _label(request, number)
        if number not in recorder.gaps:
            lines += await preview.of_record(recorder.record, recorded[number], label)
        elif number == 1 and first_as_forecast:
            lines += first_as_forecast
        elif script.tally.touched:
            lines.append(f"no {label}: {recorder.gaps[number]}")
    if numbers[_MOST_STATEMENTS:]:
        lines.append(f"no preview of the statements after number {numbers[_MOST_STATEMENTS - 1]}")
    return lines


async def add_to_question(unconfirmed: Unconfirmed, session: Session, request: Request, script: Script) -> None:
    """Ends the transaction. The question stands without a preview if none can be had."""
    with suppress(Error):
        if script.recorder.record.statements and not script.recorder.gaps:
            lines = await of_every_statement(request, script, [])
        else:
            session.roll_back()
            lines = await of_first_statement(session, request, script)
        unconfirmed.question = question.with_preview(unconfirmed.question, lines)


def _label(request: Request, number: int) -> str:
    return f"preview of statement {number}" if len(request.writes) > 1 else "preview"
