-- The views that need relation $1, or its column $2 if that is given, and the views that need those.
WITH RECURSIVE needs (oid, column_number) AS (
  SELECT $1::oid, (SELECT attnum::int FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attname = $2)
  WHERE $2::name IS NULL OR EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attname = $2)
  UNION
  SELECT r.ev_class, NULL
  FROM needs
  JOIN pg_catalog.pg_depend d ON d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid = needs.oid
    AND d.classid = 'pg_catalog.pg_rewrite'::regclass AND d.refobjsubid = coalesce(needs.column_number, d.refobjsubid)
  JOIN pg_catalog.pg_rewrite r ON r.oid = d.objid AND r.ev_class <> needs.oid
)
SELECT c.oid::regclass::text, c.relname::text, c.relkind = 'm'
FROM needs JOIN pg_catalog.pg_class c USING (oid)
WHERE c.oid <> $1
ORDER BY c.oid DESC
