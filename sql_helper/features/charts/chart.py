"""chart_query: a read, drawn."""

import asyncio
import json
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path

from sql_helper.answers.reads import run_checked_read
from sql_helper.db.query import set_up
from sql_helper.errors import Code, Error
from sql_helper.features.charts.bins import Bin, bins
from sql_helper.features.charts.series import Data, arrange
from sql_helper.features.charts.spec import spec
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
from sql_helper.text.wording import one_line

KINDS = "line", "bar", "scatter", "histogram"
_MOST_POINTS = 5000
_MOST_VALUES = 100_000
_MOST_BYTES = 8_000_000
_DRAW_SECONDS = 60
_ISO_DATES = set_up("SET LOCAL DateStyle = ISO")


def is_installed() -> bool:
    return find_spec("vl_convert") is not None


async def chart_query(call: Call, sql: str, kind: str, params: Params = (), title: str = "") -> Reply:
    read = await in_thread_if_long(sql, lambda: parse_read(sql, params))
    most = _MOST_VALUES if kind == "histogram" else _MOST_POINTS
    quota = Quota(most, _MOST_BYTES, whole_row_bytes=_MOST_BYTES)

    async def work(job: Job) -> Reply:
        kept = await run_checked_read(job, read, call.database.limits(), quota, settings=[_ISO_DATES])
        if kept.left_out or not job.spool:
            raise _too_many(kind, most)
        text = await job.spool.read(0, most, _MOST_BYTES)
        try:
            summary, drawing = await asyncio.to_thread(_plan, kind, kept.columns, text.decode(), title, most)
        except Error as error:
            # A warning may be what says why there is nothing to draw.
            error.detail = "\n".join(filter(None, [error.detail, *kept.after])) or None
            raise
        return Reply([summary[0], *kept.after, *summary[1:]], png=await _draw(drawing))

    return await call.run(work)


def _plan(kind: str, columns: Sequence[Column], text: str, title: str, most: int) -> tuple[list[str], bytes]:
    rows = [copy_text.cells(line) for line in text.split("\n")[:-1]]
    data = arrange(kind, columns, rows)
    if sum(map(len, data.series.values())) > 2 * most:
        raise _too_many(kind, most)
    binned = []
    if kind == "histogram":
        binned = bins(
            {name: [Decimal(p.y_text or 0) for p in points if p.y is not None] for name, points in data.series.items()}
        )
    summary = [f"{kind} chart of {len(rows)} rows; x is {one_line(data.x_name, 80)}", *_summary(data, binned)]
    return summary, json.dumps(spec(kind, data, binned, title)).encode()


def _summary(data: Data, binned: Sequence[Bin]) -> Iterator[str]:
    """For hosts that show no images, and for the model, which reads numbers better than pixels."""
    if data.unplaced:
        yield f"{data.unplaced} rows are not drawn, as their x is NULL or infinite"
    for name, points in data.series.items():
        known = [point for point in points if point.y is not None]
        facts = []
        if known:
            by_value = sorted(known, key=lambda p: Decimal(p.y_text or 0))
            ends = [("least", by_value[0]), ("greatest", by_value[-1])]
            ends += [("last", max(known, key=lambda p: p.x))] if data.axis == "temporal" else []
            facts = [
                f"{what} {one_line(p.y_text or '', 40)}" + ("" if binned else f" at {one_line(p.x_text, 60)}")
                for what, p in ends
            ]
        if fullest := max((b for b in binned if b.series == name), key=lambda b: b.rows, default=None):
            facts.append(f"most ({fullest.rows}) from {fullest.start:f} to under {fullest.end:f}")
        gaps = [f"{len(points) - len(known)} NULL or infinite, not drawn"] if len(known) < len(points) else []
        yield f"- {one_line(name, 80)}: {'; '.join(facts + gaps)}"


async def _draw(drawing: bytes) -> bytes:
    try:
        status, png = await output_of(
            [sys.executable, "-P", str(Path(__file__).with_name("render.py"))], drawing, _DRAW_SECONDS
        )
    except TimeoutError:
        raise Error(
            Code.TIMEOUT, f"the chart was not drawn in {_DRAW_SECONDS} s", next_step="Draw fewer points."
        ) from None
    if status:
        raise Error(
            Code.INTERNAL_ERROR, f"the renderer ended with status {status}", next_step="Use run_read_query instead."
        )
    return png


def _too_many(kind: str, most: int) -> Error:
    advice = {
        "histogram": "Aggregate in SQL: SELECT floor(value / 10) * 10, count(*) … GROUP BY 1 ORDER BY 1, as a bar chart.",
        "scatter": "Aggregate with GROUP BY on rounded values, or choose a sample yourself with TABLESAMPLE.",
    }.get(kind, "Aggregate with GROUP BY, such as on date_trunc('day', …), or narrow it with WHERE.")
    return Error(
        Code.TOO_LARGE,
        f"too many points: a {kind} chart takes {most} short rows, and none is sampled",
        next_step=advice,
    )
