-- The three tables or indexes that were read the most from outside the cache.
SELECT n.nspname::text AS schema, c.relname::text AS name,
       (pg_catalog.pg_stat_get_blocks_fetched(c.oid) - pg_catalog.pg_stat_get_blocks_hit(c.oid))
         * pg_catalog.current_setting('block_size')::int8 AS bytes
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'm', 'i', 't') AND c.oid >= 16384
ORDER BY bytes DESC
LIMIT 3
