"""How much there is in the tables that a write would harm."""

from collections.abc import Collection
from typing import NamedTuple

from sql_helper.db.query import Query
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.features.writes import losses
from sql_helper.features.writes.losses import Loss
from sql_helper.text.wording import MB, plural, size

# Rows are counted exactly in tables of up to this size in all. The rest get PostgreSQL's estimate.
_MOST_BYTES_TO_COUNT = 200 * MB
_MOST_TABLES_TO_COUNT = 100


class Size(NamedTuple):
    text: str = ""
    rows: int = 0

    @property
    def magnitude(self) -> int:
        """A yes holds while a table grows a little, but not once it is another order of size."""
        return len(str(self.rows)) if self.rows else 0


async def measure(session: Session, at_stake: Collection[Loss]) -> dict[Loss, Size]:
    tables = list({(loss.table, loss.is_alone) for loss in at_stake if loss.table})
    sizes = await _of_tables(session, tables) if tables else {}
    return {loss: sizes.get((loss.table or 0, loss.is_alone), Size(loss.amount or "")) for loss in at_stake}


async def _of_tables(session: Session, tables: list[tuple[int, bool]]) -> dict[tuple[int, bool], Size]:
    found = await session.fetch(losses.query("sizes", *zip(*tables, strict=True)))
    to_count: list[Record] = []
    room = _MOST_BYTES_TO_COUNT
    for table in found:
        if table["can_be_counted"] and table["bytes"] <= room and len(to_count) < _MOST_TABLES_TO_COUNT:
            to_count.append(table)
            room -= table["bytes"]
    answers = await session.send(*(Query(f"SELECT pg_catalog.count(*) FROM {table['name']}") for table in to_count))
    counted = {table: answer.records[0][0] for table, answer in zip(to_count, answers, strict=True)}
    return {(table["head"], table["is_alone"]): _size(table, counted.get(table)) for table in found}


def _size(table: Record, counted: int | None) -> Size:
    if counted is not None:
        rows, words = counted, f"{counted} {plural(counted, 'row')}"
    else:
        rows = table["rows"] or 0
        words = f"about {rows} rows" if rows else "rows not counted"
    return Size(f"table of {size(table['bytes'])}, {words}", rows)
