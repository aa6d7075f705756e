-- How this standby is keeping up. The age of its last commit means nothing unless there is WAL left to replay.
SELECT pg_catalog.pg_is_wal_replay_paused() AS paused,
       EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver) AS streaming,
       coalesce(pg_catalog.pg_wal_lsn_diff(
         pg_catalog.pg_last_wal_receive_lsn(), pg_catalog.pg_last_wal_replay_lsn()), 0)::int8 AS bytes,
       pg_catalog.date_part('epoch', pg_catalog.now() - pg_catalog.pg_last_xact_replay_timestamp()) AS seconds,
       pg_catalog.date_part('epoch', pg_catalog.current_setting('recovery_min_apply_delay')::interval) AS delay
