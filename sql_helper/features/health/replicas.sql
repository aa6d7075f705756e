-- The servers that stream from this one. A base backup replays nothing, and so has no lag.
SELECT pid, application_name AS application, state,
       pg_catalog.pg_wal_lsn_diff({wal_position}, replay_lsn)::int8 AS bytes,
       pg_catalog.date_part('epoch', replay_lag) AS seconds
FROM pg_catalog.pg_stat_replication
ORDER BY bytes DESC
