"""Every check, by topic."""

from collections.abc import Mapping

from sql_helper.features.health import (
    cache,
    indexes,
    locks,
    replication,
    row_security,
    sequences,
    sessions,
    slow_queries,
    slowdowns,
    vacuum,
)
from sql_helper.features.health.probe import Check

BY_TOPIC: Mapping[str, Mapping[str, Check]] = {
    "locks": {"lock waits": locks.chains},
    "slow_queries": {
        "running queries": slow_queries.running,
        "statement history": slow_queries.history,
        "slowdowns": slowdowns.check,
    },
    "health": {
        "connections": sessions.connections,
        "long and idle transactions": sessions.transactions,
        "wraparound": vacuum.wraparound,
        "vacuum lag": vacuum.lag,
        "bloat": vacuum.bloat,
        "invalid indexes": indexes.invalid,
        "duplicate indexes": indexes.duplicate,
        "unused indexes": indexes.unused,
        "foreign key indexes": indexes.missing_for_foreign_keys,
        "replication lag": replication.lag,
        "replication slots": replication.slots,
        "cache hits": cache.hits,
        "sequences": sequences.near_limit,
        "views past row security": row_security.bypassing_views,
    },
}
