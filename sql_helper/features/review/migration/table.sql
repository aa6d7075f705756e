-- What a migration needs to know of the table with oid $1, whose family is $2. Takes no lock on it.
SELECT
  (
    SELECT pg_catalog.pg_size_pretty(pg_catalog.sum(relpages::int8) * pg_catalog.current_setting('block_size')::int8)
    FROM pg_catalog.pg_class WHERE oid = ANY ($2::oid[])
  ) AS size,
  c.relrowsecurity AS row_security,
  ARRAY(
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE 'anon' END FROM pg_catalog.aclexplode(c.relacl)
    WHERE grantee = 0 OR grantee = pg_catalog.to_regrole('anon')
  ) AS open_to,
  -- Columns with a valid CHECK (column IS NOT NULL), read from its stored form since printing it takes a lock.
  ARRAY(
    SELECT a.attname::text
    FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND k.conkey = ARRAY[a.attnum]
    WHERE k.conrelid = c.oid AND k.convalidated AND k.conbin::text ~ $re$^\{NULLTEST :arg \{VAR .*:nulltesttype 1 $re$
  ) AS proven_not_null,
  ARRAY(
    SELECT attname::text FROM pg_catalog.pg_stats
    WHERE schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace)
      AND tablename = c.relname AND null_frac > 0
  ) AS with_nulls,
  (
    SELECT pg_catalog.array_agg(attname::text) FROM pg_catalog.pg_attribute
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  ) AS columns
FROM pg_catalog.pg_class c
WHERE c.oid = $1
