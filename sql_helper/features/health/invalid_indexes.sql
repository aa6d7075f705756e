-- Invalid indexes, bar those that are being built. Only the pid of another role's build is visible, hence pg_locks.
SELECT n.nspname::text AS schema, c.relname::text AS name, t.relname::text AS table_name,
       c.relkind = 'I' AS partitioned, i.indisunique AS is_unique
FROM pg_catalog.pg_index i
JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
JOIN pg_catalog.pg_class t ON t.oid = i.indrelid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE NOT i.indisvalid AND c.relpersistence <> 't' AND i.indrelid NOT IN (
  SELECT l.relation FROM pg_catalog.pg_stat_progress_create_index p JOIN pg_catalog.pg_locks l USING (pid)
  WHERE p.datname = pg_catalog.current_database() AND l.mode = 'ShareUpdateExclusiveLock' AND l.relation IS NOT NULL
)
ORDER BY t.relpages DESC, 1, 2
