-- What the statements that run between DECLARE and FETCH have dropped, emptied or rewritten.
-- A cursor reads the catalog's rows as they were when it was declared, while functions tell how things are now.
DECLARE sql_helper_watch NO SCROLL CURSOR FOR
SELECT
  fate.what,
  pg_catalog.format('%I.%I', n.nspname, c.relname) || coalesce('.' || pg_catalog.quote_ident(fate.column_name), '') AS name,
  c.oid,
  {is_new} AS is_new,
  c.oid::regclass::text AS name_now,
  pg_catalog.pg_stat_get_xact_tuples_inserted(c.oid) AS inserted
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (SELECT 'pg_catalog.pg_class'::regclass::oid, c.oid) AS object (classid, objid)
CROSS JOIN LATERAL (SELECT pg_catalog.has_table_privilege(c.oid, 'SELECT') IS NULL AS is_gone) AS now
CROSS JOIN LATERAL (
  SELECT CASE c.relkind WHEN 'm' THEN 'materialized view' WHEN 'S' THEN 'sequence' ELSE 'table' END, NULL::name
  WHERE now.is_gone AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_inherits
    WHERE inhrelid = c.oid AND c.relispartition AND pg_catalog.has_table_privilege(inhparent, 'SELECT') IS NULL
    UNION ALL
    -- A sequence that belongs to a column.
    SELECT FROM pg_catalog.pg_depend
    WHERE (classid, objid) = (object.classid, c.oid) AND c.relkind = 'S' AND deptype IN ('a', 'i')
  )
  UNION ALL
  SELECT 'column', attname FROM pg_catalog.pg_attribute
  WHERE NOT now.is_gone AND attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attinhcount = 0
    AND pg_catalog.has_column_privilege(c.oid, attnum, 'SELECT') IS NULL
  UNION ALL
  SELECT 'new file', NULL WHERE c.relkind = 'r' AND pg_catalog.pg_relation_filenode(c.oid) <> c.relfilenode
) AS fate (what, column_name)
WHERE c.relkind IN ('r', 'p', 'm', 'S') AND c.relpersistence <> 't' AND (c.relhassubclass OR NOT {is_new}) AND c.oid = ANY (ARRAY(
  SELECT relation FROM pg_catalog.pg_locks
  WHERE pid = pg_catalog.pg_backend_pid() AND mode = 'AccessExclusiveLock'
    -- Listing the locks is costly on a busy server, and needless if the catalog has not been touched.
    AND (
      SELECT pg_catalog.sum(pg_catalog.pg_stat_get_xact_tuples_updated(t) + pg_catalog.pg_stat_get_xact_tuples_deleted(t)) > 0
        OR NOT pg_catalog.current_setting('track_counts')::bool
      FROM pg_catalog.unnest('{pg_catalog.pg_class,pg_catalog.pg_attribute}'::regclass[]) AS t
    )
))
