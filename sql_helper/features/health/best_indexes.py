"""The best indexes for the statements that pg_stat_statements has recorded. They are planned, and never run."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sql_helper.db.limits import Timeout
from sql_helper.db.records import Record
from sql_helper.errors import Code, Error
from sql_helper.features.health import recorded, sessions, wording
from sql_helper.features.health.examiner import Examiner, Result
from sql_helper.features.health.probe import Probe, Results, Unchecked
from sql_helper.jobs.read import in_thread_if_long
from sql_helper.jobs.schema import current_schema
from sql_helper.sql import blanks, commands, reads
from sql_helper.sql.classify import classify
from sql_helper.sql.reads import Read
from sql_helper.sql.statement import split_script
from sql_helper.text.wording import count, duration, one_line
from sql_helper.tuning import wording as advice_wording
from sql_helper.tuning.advice import Advice, advise
from sql_helper.tuning.plan import Plan
from sql_helper.tuning.planning import Planner
from sql_helper.tuning.tables import look_up_tables
from sql_helper.tuning.workload import Planned

_MOST_STATEMENTS = 50
_PLANNING_SECONDS = 30
_ONE_PLAN = Timeout(2, "diagnose_database")
_FAR_FEWER = 10

_Outcomes = Mapping[int, tuple[Read, Plan] | Error]
"""Each statement's plan or failure, by its place among the rows."""


async def best_indexes(examiner: Examiner) -> Results:
    [(rows, gaps)] = await examiner.ask(_costliest)
    for gap in gaps:
        yield gap
    if not rows:
        return
    limits = examiner.limits._replace(statement=min(examiner.limits.statement, _ONE_PLAN))
    planner = Planner(examiner.job, limits)
    snapshot = await current_schema(examiner.job)
    try:
        async with asyncio.timeout(_PLANNING_SECONDS):
            outcomes = await _plans(planner, rows)
    except TimeoutError:
        raise Error(Code.TIMEOUT, f"planning them took more than {_PLANNING_SECONDS} s") from None
    planned = {number: outcome for number, outcome in outcomes.items() if not isinstance(outcome, Error)}
    plans = [plan for _, plan in planned.values()]
    [tables] = await examiner.ask(lambda probe: look_up_tables(probe.batch, plans, snapshot))

    workload = []
    for number, (read, plan) in planned.items():
        row = rows[number]
        query = Planned(_label(number), read, plan, tables, row["calls"], row["rows"])
        if not _has_a_better_plan(query, row["pages"]):
            workload.append(query)
    advice = await advise(planner, workload, tables)
    for result in _report(advice, rows, outcomes):
        yield result


def _report(advice: Advice, rows: Sequence[Record], outcomes: _Outcomes) -> Iterator[Result]:
    errors = {number: outcome for number, outcome in outcomes.items() if isinstance(outcome, Error)}
    yield from advice_wording.findings(advice)
    if errors:
        yield Unchecked(f"{len(errors)} of {count(len(rows), 'statement')} could not be planned; see below")
    unseen = advice_wording.unseen(advice)
    if unseen:
        yield Unchecked(f"those on {unseen}", advice_wording.HOW_TO_SEE)
    if advice.stopped_by:
        yield Unchecked(f"the search stopped: {advice.stopped_by}")
    summary = advice_wording.summary(advice)
    if summary:
        yield summary
    planned = len(rows) - len(errors)
    yield f"planned {planned} of the {len(rows)} costliest statements, of {rows[0]['statements']:,} recorded"
    helped = {query.label for query in advice.helped}
    for number, row in enumerate(rows):
        if number in errors or _label(number) in helped:
            yield _line(number, row)
        if number in errors:
            yield f"    could not be planned: {wording.statement(one_line(errors[number].message, 150))}"


async def _costliest(probe: Probe) -> tuple[Sequence[Record], list[Unchecked]]:
    schema = await recorded.find_schema(probe)
    if isinstance(schema, Unchecked):
        return [], [schema]
    rows = await probe.rows("costliest", _MOST_STATEMENTS, schema=schema)
    if not rows:
        gap = Unchecked("pg_stat_statements has recorded no query yet", "Call again once the application has run.")
        return [], [gap]
    visible = [row for row in rows if row["sql"] is not None]
    if len(visible) < len(rows):
        return visible, [probe.needs_statistics_role(sessions.HIDDEN)]
    return visible, []


async def _plans(planner: Planner, rows: Sequence[Record]) -> _Outcomes:
    parsed = await in_thread_if_long("".join(row["sql"] for row in rows), lambda: [_read(row["sql"]) for row in rows])
    outcomes: dict[int, tuple[Read, Plan] | Error] = {}
    plans = await planner.plan_without_values([read for read in parsed if isinstance(read, Read)])
    narrowed = {}
    for number, read in enumerate(parsed):
        if isinstance(read, Error):
            outcomes[number] = read
            continue
        plan = plans[read]
        if isinstance(plan, Error):
            outcomes[number] = plan
            continue
        outcomes[number] = read, plan
        # If it really gave far fewer rows, its ranges are narrower than the planner guesses. Plan it again.
        rows_a_call = rows[number]["rows"] / rows[number]["calls"]
        if _rows_expected(plan) > _FAR_FEWER * (rows_a_call + 1):
            narrowed[replace(read, statement=blanks.with_narrow_ranges(read.statement))] = number
    for read, plan in (await planner.plan_without_values(narrowed)).items():
        if isinstance(plan, Plan):
            outcomes[narrowed[read]] = read, plan
    return outcomes


def _read(sql: str) -> Read | Error:
    try:
        statement, *more = split_script(sql)
        command = classify(statement)
        if more or not commands.only_queries(command):
            return Error(Code.SQL_ERROR, "it is not one query or one change to rows")
        return reads.to_plan(statement, changes_rows=bool(commands.row_changes(command)))
    except Error as error:
        return error


def _rows_expected(plan: Plan) -> float:
    steps = plan.root.children if plan.root.kind == "ModifyTable" else [plan.root]
    return max((step.rows for step in steps), default=0)


def _has_a_better_plan(query: Planned, pages: int) -> bool:
    """With its real values it may use an index that a plan for any value cannot. Then it reads far fewer pages."""
    whole = [scan for scan in query.scans if scan.is_large]
    has_special_index = any(index.definition.is_special for scan in whole for index in scan.facts.indexes)
    return has_special_index and pages / query.calls * _FAR_FEWER < max(scan.facts.pages for scan in whole)


def _label(number: int) -> str:
    return f"#{number + 1}"


def _line(number: int, row: Record) -> str:
    return f"  {_label(number)}, {duration(row['seconds'])} in {count(row['calls'], 'call')}: {wording.statement(row['sql'])}"
