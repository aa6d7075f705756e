"""Where a figure becomes a finding."""

from dataclasses import dataclass

from sql_helper.text.wording import MB


@dataclass(frozen=True)
class Thresholds:
    lock_wait_seconds: float = 5
    running_seconds: float = 30
    statement_mean_seconds: float = 0.5
    statement_calls: int = 5
    slower_times: float = 3
    slower_by_seconds: float = 0.001
    waiting_sessions: float = 0.5
    connections_share: float = 0.8
    connections_critical_share: float = 0.95
    idle_transaction_seconds: float = 60
    long_transaction_seconds: float = 900
    wraparound_age: int = 1_000_000_000
    wraparound_critical_age: int = 1_500_000_000
    dead_rows: int = 10_000
    old_snapshot_age: int = 1000
    unanalyzed_rows: int = 100_000
    bloat_bytes: int = 10 * MB
    unused_index_bytes: int = 10 * MB
    unused_index_seconds: float = 7 * 86400
    unused_index_table_scans: int = 1000
    foreign_key_rows: int = 10_000
    sequence_share: float = 0.75
    sequence_critical_share: float = 0.9
    replication_bytes: int = 256 * MB
    replication_seconds: float = 60
    slot_bytes: int = 1024 * MB
    slot_age: int = 50_000_000
    cache_hit_share: float = 0.9
    cache_blocks_read: int = 100_000
