-- What keeps this database's dead rows from being removed, oldest first. A vacuum's own snapshot does not.
SELECT * FROM (
  SELECT 'session' AS kind, pid::text AS name, greatest(pg_catalog.age(backend_xmin), pg_catalog.age(backend_xid)) AS age,
         pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - xact_start) AS seconds
  FROM pg_catalog.pg_stat_activity
  WHERE (datname = pg_catalog.current_database() OR datname IS NULL) AND pid <> pg_catalog.pg_backend_pid()
    AND leader_pid IS NULL AND usesysid IS NOT NULL AND pid NOT IN (SELECT pid FROM pg_catalog.pg_stat_progress_vacuum)
  UNION ALL
  SELECT 'prepared', gid, pg_catalog.age(transaction), pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - prepared)
  FROM pg_catalog.pg_prepared_xacts WHERE database = pg_catalog.current_database()
  UNION ALL
  SELECT CASE WHEN active THEN 'slot' ELSE 'unused slot' END, slot_name::text, pg_catalog.age(xmin), NULL
  FROM pg_catalog.pg_replication_slots
) AS holders
WHERE age > 0
ORDER BY age DESC, seconds DESC NULLS LAST
