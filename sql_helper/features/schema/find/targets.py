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


class Form(Enum):
    TEXT = auto()
    NUMBER = auto()
    UUID = auto()
    JSON = auto()
    ARRAY = auto()
    OTHER = auto()
    """Such as a domain or an enum, which is taken as its text."""


@dataclass(eq=False)
class Target:
    relation: Relation
    columns: Mapping[str, Form]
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


def form_of(relation: Relation, column: TableColumn, wanted: Wanted, enums: Mapping[str, Sequence[str]]) -> Form | None:
    """None if it is not to be searched for this value."""
    element = column.type.removesuffix("[]")
    kind = kind_of(element)
    if element in enums:
        form = Form.OTHER if any(map(wanted.likeness, enums[element])) else None
    elif kind is Kind.INTEGER or element.startswith("numeric"):
        is_worth_it = wanted.is_a_long_number or (wanted.number and _is_an_id(relation, column.name))
        form = Form.NUMBER if is_worth_it else None
    elif element == "uuid":
        form = Form.UUID if wanted.uuid else None
    elif kind is Kind.ORDERED or _NEVER.match(element.rpartition(".")[2]):
        form = None
    else:
        form = {Kind.JSON: Form.JSON, Kind.TEXT: Form.TEXT}.get(kind, Form.OTHER)
    return Form.ARRAY if form and element != column.type else form


def _is_an_id(relation: Relation, column: str) -> bool:
    is_named_like_one = identified_by(column) is not None or column.lower().endswith("id")
    return (
        is_named_like_one or relation.is_unique([column]) or any(column in key.columns for key in relation.references)
    )


async def measured(job: Job, targets: Sequence[Target]) -> list[Target]:
    """Without any that has just been dropped, or is a materialized view with no rows yet."""
    oids = [member.oid for target in targets for member in target.relation.family()]
    async with borrow(job, Purpose.CATALOG, job.database.limits()) as session:
        records = await session.fetch(own(sql_file(__package__, "sizes"), oids), last=True)
    by_oid = {record[0]: record for record in records}
    for target in targets:
        leaves = [
            by_oid[member.oid] for member in target.relation.family() if member.oid in by_oid and member.relkind != "p"
        ]
        target.rows = _ROWS_OF_A_VIEW if target.relation.relkind in "vf" else sum(leaf[1] for leaf in leaves)
        target.size = sum(leaf[2] for leaf in leaves)
        indexes = [set(map(tuple, leaf[3])) for leaf in leaves if leaf[1]]
        for name, is_in_lower_case in set.intersection(*indexes) if indexes else ():
            if target.columns.get(name) in (Form.TEXT, Form.NUMBER, Form.UUID):
                (target.indexed_in_lower_case if is_in_lower_case else target.indexed).add(name)
    return [target for target in targets if target.relation.oid in by_oid]
