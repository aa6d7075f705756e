"""Facts about one relation that are read when they are wanted, and not kept."""

import json
from typing import Any

from sql_helper.catalog.model import Relation
from sql_helper.catalog.queries import query
from sql_helper.db.session import Session

_MOST_PARTITIONS = 60
_MOST_VALUES = 35


async def details(session: Session, relation: Relation) -> dict[str, Any] | None:
    """The keys are those of details.sql. None if it has just been dropped."""
    rows = await session.fetch(query(__package__, "details"), relation.oid, [r.oid for r in relation.family()])
    return json.loads(rows[0][0]) if rows else None


async def common_values(session: Session, relation: Relation, *, unique_too: bool = False) -> dict[str, list[str]]:
    """By column. Never scans the table. `unique_too` adds the names in a table of a few rows."""
    # Autovacuum does not analyse a partitioned table, only its partitions.
    members = sorted(relation.family(), key=lambda member: (member is not relation, -(member.own_rows or 0)))
    merged: dict[str, dict[str, None]] = {}
    for member in members[:_MOST_PARTITIONS]:
        rows = await session.fetch(query(__package__, "common_values"), member.schema, member.name, unique_too)
        for name, values, _ in rows:
            merged.setdefault(name, {}).update(dict.fromkeys(values))
        if member is relation and any(covers_children for *_, covers_children in rows):
            break
    return {
        name: list(values) for name, values in merged.items() if relation.column(name) and len(values) <= _MOST_VALUES
    }
