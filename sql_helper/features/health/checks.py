"""Every check, by topic."""

from collections.abc import Callable, Mapping

from sql_helper.features.health import cache, indexes, locks, replication, sequences, sessions, slow_queries, vacuum
from sql_helper.features.health.probe import Probe, Results

Check = Callable[[Probe], Results]

TOPICS: Mapping[str, Mapping[str, Check]] = {
    "locks": {"lock waits": locks.chains},
    "slow_queries": {"running queries": slow_queries.running, "statement history": slow_queries.history},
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
    },
}
