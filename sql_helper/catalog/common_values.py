"""The usual values of a table's columns, from the planner's statistics. It never scans the table."""

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Relation
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record

_MOST_PARTITIONS = 60
_MOST_VALUES = 35


def query(relation: Relation) -> Query:
    # Autovacuum does not analyse a partitioned table, only its partitions.
    descendants = sorted(list(relation.family())[1:], key=lambda member: -(member.own_rows or 0))
    members = [relation, *descendants][:_MOST_PARTITIONS]
    schemas = [member.schema for member in members]
    names = [member.name for member in members]
    return own(sql_file(__package__, "common_values"), schemas, names)


def by_column(relation: Relation, records: list[Record]) -> dict[str, list[str]]:
    own_records = [record for record in records if record["member"] == 1]
    covers_descendants = any(record["inherited"] for record in own_records)
    merged: dict[str, dict[str, None]] = {}
    for record in own_records if covers_descendants else records:
        merged.setdefault(record["name"], {}).update(dict.fromkeys(record["common"] or ()))
    return {
        name: list(values) for name, values in merged.items() if relation.column(name) and len(values) <= _MOST_VALUES
    }
