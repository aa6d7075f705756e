"""chart_query: a read, drawn."""

import asyncio
import json
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from sql_helper.answers.reads import run_checked_read
from sql_helper.db.query import set_up
from sql_helper.errors import Code, Error
from sql_helper.features.charts.drawing.spec import spec
from sql_helper.features.charts.series import arrange
from sql_helper.features.charts.summary import details, headline
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import in_thread_if_long
from sql_helper.jobs.spool import Quota
from sql_helper.programs import output_of
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.reply import Reply
from sql_helper.sql.reads import parse_read
from sql_helper.sql.statement import Params

_MOST_BYTES = 8_000_000
_DRAW_SECONDS = 60
_ISO_DATES = set_up("SET LOCAL DateStyle = ISO")
_RENDERER = sys.executable, "-P", str(Path(__file__).with_name("render.py"))
_HOW_TO_AGGREGATE = {
    "line": "Aggregate with GROUP BY, such as on date_trunc('day', …), or narrow it with WHERE.",
    "histogram": "Aggregate in SQL: SELECT floor(value / 10) * 10, count(*) … GROUP BY 1 ORDER BY 1, as a bar chart.",
    "scatter": "Aggregate with GROUP BY on rounded values, or choose a sample yourself with TABLESAMPLE.",
}


class _Plan(NamedTuple):
    headline: str
    details: list[str]
    drawing: bytes


def is_installed() -> bool:
    return find_spec("vl_convert") is not None


async def chart_query(call: Call, sql: str, kind: str, params: Params = (), title: str = "") -> Reply:
    read = await in_thread_if_long(sql, lambda: parse_read(sql, params))
    most = _most_rows(kind)
    quota = Quota(most, _MOST_BYTES, whole_row_bytes=_MOST_BYTES)

    async def work(job: Job) -> Reply:
        kept = await run_checked_read(job, read, call.database.limits(), quota, settings=[_ISO_DATES])
        if kept.left_out or not job.spool:
            raise _too_many(kind)
        text = await job.spool.read(0, most, _MOST_BYTES)
        try:
            plan = await asyncio.to_thread(_plan, kind, kept.columns, text.decode(), title)
        except Error as error:
            # A warning may be what says why there is nothing to draw.
            error.detail = "\n".join(filter(None, [error.detail, *kept.after])) or None
            raise
        return Reply([plan.headline, *kept.after, *plan.details], png=await _draw(plan.drawing))

    return await call.run(work)


def _plan(kind: str, columns: Sequence[Column], text: str, title: str) -> _Plan:
    rows = copy_text.rows(text)
    data = arrange(kind, columns, rows)
    if sum(map(len, data.series.values())) > 2 * _most_rows(kind):
        raise _too_many(kind)
    return _Plan(headline(data, len(rows)), list(details(data)), json.dumps(spec(data, title)).encode())


def _most_rows(kind: str) -> int:
    return 100_000 if kind == "histogram" else 5000


async def _draw(drawing: bytes) -> bytes:
    try:
        status, png = await output_of(_RENDERER, drawing, _DRAW_SECONDS)
    except TimeoutError:
        raise Error(
            Code.TIMEOUT, f"the chart was not drawn in {_DRAW_SECONDS} s", next_step="Draw fewer points."
        ) from None
    if status:
        raise Error(
            Code.INTERNAL_ERROR, f"the renderer ended with status {status}", next_step="Use run_read_query instead."
        )
    return png


def _too_many(kind: str) -> Error:
    return Error(
        Code.TOO_LARGE,
        f"too many points: a {kind} chart takes {_most_rows(kind)} short rows, and none is sampled",
        next_step=_HOW_TO_AGGREGATE.get(kind, _HOW_TO_AGGREGATE["line"]),
    )
