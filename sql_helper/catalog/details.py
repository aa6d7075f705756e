"""Facts about one relation that are read when they are wanted, and not kept."""

import json
from typing import Any

from sql_helper.catalog.model import Relation
from sql_helper.catalog.queries import query
from sql_helper.db.session import Session


async def details(session: Session, relation: Relation) -> dict[str, Any] | None:
    """The keys are those of details.sql. None if it has just been dropped."""
    rows = await session.fetch(query(__package__, "details"), relation.oid, [r.oid for r in relation.family()])
    return json.loads(rows[0][0]) if rows else None


async def common_values(session: Session, relation: Relation) -> dict[str, list[str]]:
    """By column. Never scans the table."""
    # Autovacuum does not analyse a partitioned table, only its partitions.
    largest = max(relation.family(), key=lambda member: member.own_rows or 0)
    for source in dict.fromkeys([relation, largest]):
        if rows := await session.fetch(query(__package__, "common_values"), source.schema, source.name):
            return {name: values for name, values in rows if relation.column(name)}
    return {}
