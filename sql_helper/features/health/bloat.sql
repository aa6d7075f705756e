-- Tables and plain B-trees of $1 bytes or more, with the size that their rows need: NULL without statistics.
-- Sizes are those of the last VACUUM or ANALYZE, since measuring a relation would wait for its lock.
WITH block AS (SELECT pg_catalog.current_setting('block_size')::int8 AS bytes), large AS MATERIALIZED (
  SELECT n.nspname, c.relname, t.relname AS table_name, t.oid AS table_oid, i.indkey::int2[] AS keys,
         c.relkind = 'i' AS is_index, c.relpages * block.bytes AS bytes, block.bytes AS block,
         greatest(t.reltuples, pg_catalog.pg_stat_get_live_tuples(t.oid)) AS rows,
         coalesce((
           SELECT option_value::float8 FROM pg_catalog.pg_options_to_table(c.reloptions)
           WHERE option_name = 'fillfactor'
         ), CASE c.relkind WHEN 'i' THEN 90 ELSE 100 END) / 100 AS fill
  FROM block, pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_catalog.pg_am am ON am.oid = c.relam AND am.amname IN ('heap', 'btree')
  LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
  JOIN pg_catalog.pg_class t ON t.oid = coalesce(i.indrelid, c.oid)
  WHERE c.relpages * block.bytes >= $1 AND t.relkind IN ('r', 'm') AND t.relpersistence <> 't' AND t.oid >= 16384
    AND t.reltuples >= 0 AND (c.relkind <> 'i' OR i.indisvalid AND i.indexprs IS NULL AND i.indpred IS NULL)
)
SELECT l.nspname::text AS schema, l.relname::text AS name, l.table_name::text, l.is_index, l.bytes,
       pg_catalog.pg_stat_get_dead_tuples(l.table_oid) AS dead, pg_catalog.pg_stat_get_live_tuples(l.table_oid) AS live,
       (
         SELECT pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - greatest(last_vacuum, last_autovacuum, last_analyze, last_autoanalyze))
         FROM pg_catalog.pg_stat_all_tables WHERE relid = l.table_oid
       ) AS visited,
       pg_catalog.has_table_privilege(l.table_oid, 'SELECT') AND NOT pg_catalog.row_security_active(l.table_oid)
         AS readable,
       CASE WHEN l.rows = 0 THEN 0 WHEN w.known THEN
         -- A row has a header, a pointer and, on average, half a word of padding.
         l.block * l.rows / greatest(1, pg_catalog.floor(
           (l.block - 40) * l.fill / (w.width + 8 + CASE WHEN l.is_index THEN 8 ELSE 24 + w.columns / 8 END)))
       END AS needed
FROM large l
CROSS JOIN LATERAL (
  SELECT pg_catalog.sum(s.width) AS width, pg_catalog.count(*) AS columns,
         pg_catalog.bool_and(s.width IS NOT NULL) AS known
  FROM pg_catalog.pg_attribute a
  LEFT JOIN LATERAL (
    SELECT avg_width * (1 - null_frac::float8) AS width FROM pg_catalog.pg_stats
    WHERE schemaname = l.nspname AND tablename = l.table_name AND attname = a.attname AND NOT inherited
    LIMIT 1
  ) AS s ON true
  WHERE a.attrelid = l.table_oid AND a.attnum > 0 AND NOT a.attisdropped AND (NOT l.is_index OR a.attnum = ANY (l.keys))
    -- A virtual column takes no room and has no statistics.
    AND a.attgenerated <> 'v'
) AS w
