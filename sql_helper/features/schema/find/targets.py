"""Where a value could be: each table's columns of a fitting type, its size and its indexes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.guesses import identified_by
from sql_helper.catalog.model import Relation, TableColumn
from sql_helper.db.profile import Purpose
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.features.schema.data.profile import Kind, kind_of
from sql_helper.features.schema.find.wanted import Wanted
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job

# Types that print as nothing a person would seek. Any other that we do not know, such as a domain, is tried as text.
_NEVER = re.compile("bool|bytea|time|interval|tsvector|vector|geometry|geography|point|money|bit|oid")
# What a scan takes, measured roughly. It only decides how many rows are tried.
_SECONDS_FOR_A_VALUE = 4e-7
_SECONDS_FOR_A_BYTE = 4e-9
_SECONDS_FOR_A_TABLE = 1e-3
_ROWS_OF_A_VIEW = 10_000


class CellForm(Enum):
    TEXT = auto()
    NUMBER = auto()
    UUID = auto()
    JSON = auto()
    ARRAY = auto()
    OTHER = auto()
    """Such as a domain or an enum, which is taken as its text."""


@dataclass(eq=False)
class SearchTarget:
    relation: Relation
    columns: Mapping[str, CellForm]
    rows: int = 0
    size: int = 0
    indexed: set[str] = field(default_factory=set)
    indexed_in_lower_case: set[str] = field(default_factory=set)

    @property
    def seconds(self) -> float:
        """For a scan of all of it."""
        return (
            _SECONDS_FOR_A_TABLE
            + self.rows * len(self.columns) * _SECONDS_FOR_A_VALUE
            + self.size * _SECONDS_FOR_A_BYTE
        )


def form_of(
    relation: Relation, column: TableColumn, wanted: Wanted, enums: Mapping[str, Sequence[str]]
) -> CellForm | None:
    """None if it is not to be searched for this value."""
    element = column.element_type
    kind = kind_of(element)
    if element in enums:
        form = CellForm.OTHER if any(map(wanted.likeness, enums[element])) else None
    elif kind is Kind.INTEGER or element.startswith("numeric"):
        is_worth_it = wanted.is_a_long_number or (wanted.number and _is_an_id(relation, column.name))
        form = CellForm.NUMBER if is_worth_it else None
    elif element == "uuid":
        form = CellForm.UUID if wanted.uuid else None
    elif kind is Kind.ORDERED or _NEVER.match(element.rpartition(".")[2]):
        form = None
    else:
        form = {Kind.JSON: CellForm.JSON, Kind.TEXT: CellForm.TEXT}.get(kind, CellForm.OTHER)
    return CellForm.ARRAY if form and element != column.type else form


def _is_an_id(relation: Relation, column: str) -> bool:
    is_named_like_one = identified_by(column) is not None or column.lower().endswith("id")
    return is_named_like_one or relation.is_unique([column]) or column in relation.referring_columns


async def measured(job: Job, targets: Sequence[SearchTarget]) -> list[SearchTarget]:
    """Without any that has just been dropped, or is a materialized view with no rows yet."""
    oids = [member.oid for target in targets for member in target.relation.family()]
    async with borrow(job, Purpose.CATALOG, job.database.limits()) as session:
        records = await session.fetch(own(sql_file(__package__, "sizes"), oids), last=True)
    by_oid = {record[0]: record for record in records}
    for target in targets:
        members = [member for member in target.relation.family() if member.relkind != "p"]
        _measure(target, [by_oid[member.oid] for member in members if member.oid in by_oid])
    return [target for target in targets if target.relation.oid in by_oid]


def _measure(target: SearchTarget, leaves: Sequence[Record]) -> None:
    """`leaves` are the rows of sizes.sql for the tables that hold its rows."""
    target.rows = sum(rows for _, rows, _, _ in leaves)
    if target.relation.relkind in "vf":
        target.rows = _ROWS_OF_A_VIEW
    target.size = sum(size for _, _, size, _ in leaves)
    indexes = [set(map(tuple, keys)) for _, rows, _, keys in leaves if rows]
    if not indexes:
        return
    # An index is of use only if every partition with rows has it.
    for name, is_in_lower_case in set.intersection(*indexes):
        if target.columns.get(name) not in (CellForm.TEXT, CellForm.NUMBER, CellForm.UUID):
            continue
        if is_in_lower_case:
            target.indexed_in_lower_case.add(name)
        else:
            target.indexed.add(name)
