-- Every table and view of which this role may read at least a column. Nothing here takes a lock on them.
SELECT
  c.oid, n.nspname, c.relname, c.relkind::text,
  pg_catalog.pg_table_is_visible(c.oid) AS on_search_path,
  c.oid < 16384 OR n.nspname IN ('information_schema', 'sql_helper') OR c.oid IN (
    SELECT objid FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND deptype = 'e'
  ) AS internal,
  parent.inhparent, columns.*
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_catalog.pg_inherits parent ON parent.inhrelid = c.oid AND parent.inhseqno = 1
CROSS JOIN LATERAL (
  SELECT pg_catalog.array_to_json(pg_catalog.array_agg(
    pg_catalog.json_build_array(attnum, attname, pg_catalog.format_type(atttypid, atttypmod), attnotnull)
  ))::text -- decoded one relation at a time, since all of them at once take several times the memory
  FROM (
    SELECT * FROM pg_catalog.pg_attribute
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND (
      (SELECT pg_catalog.has_table_privilege(c.oid, 'SELECT')) OR pg_catalog.has_column_privilege(c.oid, attnum, 'SELECT')
    )
    ORDER BY attnum
  ) AS readable
) AS columns
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
  AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')
