-- The tables that TRUNCATE empties, given those named ($1), those named with ONLY ($2), and CASCADE ($3).
WITH RECURSIVE links (from_table, to_table, is_key) AS (
  SELECT inhparent, inhrelid, false FROM pg_catalog.pg_inherits
  UNION ALL
  SELECT confrelid, conrelid, true FROM pg_catalog.pg_constraint WHERE contype = 'f' AND $3
), emptied (oid) AS (
  SELECT pg_catalog.to_regclass(name)::oid FROM pg_catalog.unnest($1::text[]) AS name
  UNION
  SELECT to_table FROM emptied JOIN links ON from_table = emptied.oid
  WHERE is_key OR emptied.oid NOT IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest($2::text[]) AS name)
)
SELECT
  c.oid, pg_catalog.format('%s.%I', c.relnamespace::regnamespace, c.relname), pg_catalog.row_security_active(c.oid),
  c.relpersistence = 't' OR {is_new}, c.relnamespace::regnamespace::text = 'sql_helper'
FROM emptied JOIN pg_catalog.pg_class c USING (oid)
CROSS JOIN LATERAL (SELECT 'pg_catalog.pg_class'::regclass::oid, c.oid) AS object (classid, objid)
WHERE c.relkind = 'r'
ORDER BY 2
