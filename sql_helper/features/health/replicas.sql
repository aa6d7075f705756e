-- The servers that stream from this one. A base backup replays nothing, and so has no lag.
SELECT pid, application_name AS application, state,
       pg_catalog.pg_wal_lsn_diff(
         CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
              ELSE pg_catalog.pg_current_wal_lsn() END,
         replay_lsn
       )::int8 AS bytes,
       pg_catalog.date_part('epoch', replay_lag) AS seconds
FROM pg_catalog.pg_stat_replication
ORDER BY bytes DESC
