-- Indexes of $1 bytes or more that were never scanned though their table was, $2 times, and that serve no constraint.
SELECT n.nspname::text AS schema, c.relname::text AS name, t.relname::text AS table_name,
       c.relpages * pg_catalog.current_setting('block_size')::int8 AS bytes,
       -- Counters that were never reset are at least as old as the server's start.
       pg_catalog.date_part('epoch', pg_catalog.now() - coalesce(
         (SELECT stats_reset FROM pg_catalog.pg_stat_database WHERE datname = pg_catalog.current_database()),
         pg_catalog.pg_postmaster_start_time()
       )) AS seconds
FROM pg_catalog.pg_index i
JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
JOIN pg_catalog.pg_class t ON t.oid = i.indrelid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relpages * pg_catalog.current_setting('block_size')::int8 >= $1 AND c.oid >= 16384 AND c.relpersistence <> 't'
  AND i.indisvalid AND NOT (i.indisunique OR i.indisexclusion OR i.indisclustered OR c.relispartition)
  AND pg_catalog.pg_stat_get_numscans(c.oid) = 0
  AND $2 <= pg_catalog.pg_stat_get_numscans(t.oid) + (
    SELECT pg_catalog.sum(pg_catalog.pg_stat_get_numscans(indexrelid))::int8
    FROM pg_catalog.pg_index WHERE indrelid = t.oid
  )
  AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_constraint WHERE contype = 'f' AND conrelid = t.oid AND i.indkey[0] = ANY (conkey)
  )
ORDER BY bytes DESC, 1, 2
