-- Tables with $1 dead rows or $2 changed since ANALYZE, and twice what should have set autovacuum off.
WITH tables AS (
  SELECT oid, relnamespace, relname, reloptions, greatest(reltuples, 0) AS rows,
         pg_catalog.pg_stat_get_dead_tuples(oid) AS dead, pg_catalog.pg_stat_get_mod_since_analyze(oid) AS changed
  FROM pg_catalog.pg_class
  WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND oid >= 16384
)
SELECT n.nspname::text AS schema, t.relname::text AS name, t.dead, t.changed,
       pg_catalog.pg_stat_get_live_tuples(t.oid) AS live,
       t.dead >= $1 AND t.dead > 2 * (s.vacuum_threshold + s.vacuum_share * t.rows) AS needs_vacuum,
       t.changed >= $2 AND t.changed > 2 * (s.analyze_threshold + s.analyze_share * t.rows) AS needs_analyze,
       EXISTS (
         SELECT FROM pg_catalog.pg_options_to_table(t.reloptions)
         WHERE CASE WHEN option_name = 'autovacuum_enabled' THEN NOT option_value::bool END
       ) AS opted_out,
       pg_catalog.date_part('epoch', pg_catalog.now() - greatest(
         pg_catalog.pg_stat_get_last_vacuum_time(t.oid), pg_catalog.pg_stat_get_last_autovacuum_time(t.oid)
       )) AS seconds,
       pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - greatest(
         pg_catalog.pg_stat_get_last_vacuum_time(t.oid), pg_catalog.pg_stat_get_last_autovacuum_time(t.oid),
         pg_catalog.pg_stat_get_last_analyze_time(t.oid), pg_catalog.pg_stat_get_last_autoanalyze_time(t.oid)
       )) AS visited
FROM tables t
JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
CROSS JOIN LATERAL (
  SELECT pg_catalog.max(value) FILTER (WHERE name = 'autovacuum_vacuum_threshold') AS vacuum_threshold,
         pg_catalog.max(value) FILTER (WHERE name = 'autovacuum_vacuum_scale_factor') AS vacuum_share,
         pg_catalog.max(value) FILTER (WHERE name = 'autovacuum_analyze_threshold') AS analyze_threshold,
         pg_catalog.max(value) FILTER (WHERE name = 'autovacuum_analyze_scale_factor') AS analyze_share
  FROM (
    SELECT name, coalesce(option_value, pg_catalog.current_setting(name))::float8 AS value
    FROM pg_catalog.unnest('{autovacuum_vacuum_threshold, autovacuum_vacuum_scale_factor,
                             autovacuum_analyze_threshold, autovacuum_analyze_scale_factor}'::text[]) AS name
    LEFT JOIN pg_catalog.pg_options_to_table(t.reloptions) ON option_name = name
  ) AS settings
) AS s
WHERE t.dead >= $1 OR t.changed >= $2
ORDER BY t.dead DESC, t.changed DESC
