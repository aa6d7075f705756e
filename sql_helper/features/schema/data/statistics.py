"""Profiles from the planner's statistics. No table is read or locked."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation, short_type
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.features.schema.data.profile import ColumnProfile, Kind, TableProfile, column_profile, kind_of

_MOST_VALUES = 100
_LEAST_VALUES = 5
# For all the tables together, so that a schema of thousands is soon read.
_VALUES_IN_ALL = 120_000
_MOST_PARTITIONS = 60
_LEAST_PARTITIONS = 2


class StatisticsQuery:
    """One query for any number of tables. `in_full` adds numbers and dates, and more partitions."""

    def __init__(self, relations: Sequence[Relation], *, in_full: bool) -> None:
        partitions = _MOST_PARTITIONS if in_full else _LEAST_PARTITIONS
        self._members = {relation: _analysed(relation, partitions) for relation in relations}
        oids = [member.oid for members in self._members.values() for member in members]
        most = _MOST_VALUES if in_full else _values_for_each_column(relations)
        self.query: Query = own(sql_file(__package__, "statistics"), oids, in_full, most)

    def profiles(self, records: Sequence[Record]) -> dict[Relation, TableProfile]:
        by_oid = defaultdict(list)
        for record in records:
            by_oid[record["oid"]].append(record)
        profiles = {}
        for relation, members in self._members.items():
            covers_descendants = any(record["inherited"] for record in by_oid[relation.oid])
            by_name = defaultdict(list)
            for member in members:
                if covers_descendants and member is not relation:
                    continue
                rows = member.rows if covers_descendants else member.own_rows
                for record in by_oid[member.oid]:
                    by_name[record["name"]].append((rows, record))
            columns = {name: _merged(relation, name, parts) for name, parts in by_name.items() if relation.column(name)}
            if columns:
                profiles[relation] = TableProfile(columns)
        return profiles


def _values_for_each_column(relations: Sequence[Relation]) -> int:
    kinds = [kind_of(column.type) for relation in relations for column in relation.columns]
    listed = kinds.count(Kind.TEXT) + kinds.count(Kind.JSON)
    share = _VALUES_IN_ALL // (3 * listed + 1)
    return max(_LEAST_VALUES, min(_MOST_VALUES, share))


def _analysed(relation: Relation, most: int) -> list[Relation]:
    """It and up to `most` partitions, as autovacuum analyses only those. The first and the last hold its ends."""
    descendants = [member for member in relation.family() if member is not relation and member.own_rows]
    descendants.sort(key=str)
    if len(descendants) > most:
        descendants[most // 2 : -most // 2] = []
    return [relation, *descendants]


def _merged(relation: Relation, name: str, parts: Sequence[tuple[int | None, Record]]) -> ColumnProfile:
    kind = kind_of(short_type(parts[0][1]["type"]))
    sizes = [max(1, rows or 0) for rows, _ in parts]
    records = [record for _, record in parts]
    null_share = sum(size * record["null_frac"] for size, record in zip(sizes, records, strict=True)) / sum(sizes)
    counts = [
        record["n_distinct"] if record["n_distinct"] > 0 else -record["n_distinct"] * size
        for size, record in zip(sizes, records, strict=True)
    ]
    common = [value for record in records for value in record["common"] or ()]
    bounds = [value for record in records for value in record["bounds"] or ()]
    values = list(dict.fromkeys(common + bounds))
    ends = _ends(values) if kind in (Kind.INTEGER, Kind.ORDERED) else ()
    return column_profile(relation, name, kind, null_share, ends, values, max(len(values), round(max(counts))))


def _ends(values: Sequence[str]) -> Sequence[str]:
    """Dates come in ISO style, and so sort as text."""
    try:
        in_order = sorted((value for value in values if value != "NaN"), key=Decimal)
    except InvalidOperation:
        in_order = sorted(values)
    return [*in_order[:1], *in_order[-1:]]
