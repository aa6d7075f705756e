-- Changes whenever something that a snapshot holds does: each new version of a catalog row has a higher xmin.
-- Temporary tables are left out, since some applications make them all the time.
WITH temporary AS MATERIALIZED (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence = 't')
SELECT
  {token} AS token,
  (SELECT pg_catalog.sum(reltuples::numeric) FROM pg_catalog.pg_class WHERE relpersistence <> 't') AS row_estimates,
  pg_catalog.concat_ws(
    ' ', pg_catalog.count(*),
    -- The sum of xmin, give or take a constant. Casting each xid to a number would take twice as long.
    pg_catalog.count(age) * pg_catalog.age('3'::xid) - pg_catalog.sum(age),
    pg_catalog.current_schemas(true),
    (SELECT pg_catalog.sum(oid::int8) FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(oid, 'USAGE'))
  ) AS structure
FROM (
  SELECT xmin FROM pg_catalog.pg_class WHERE relpersistence <> 't' AND relkind <> 't'
  UNION ALL SELECT xmin FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid NOT IN (TABLE temporary)
  UNION ALL SELECT xmin FROM pg_catalog.pg_constraint WHERE conrelid NOT IN (TABLE temporary)
  UNION ALL SELECT xmin FROM pg_catalog.pg_index WHERE indrelid NOT IN (TABLE temporary)
  UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE oid >= 16384 AND typrelid NOT IN (TABLE temporary) AND typelem = 0
  UNION ALL SELECT xmin FROM pg_catalog.pg_proc WHERE oid >= 16384
  UNION ALL SELECT xmin FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_(toast_)?temp_'
  UNION ALL SELECT xmin FROM pg_catalog.pg_description
  UNION ALL SELECT xmin FROM pg_catalog.pg_inherits
  UNION ALL SELECT xmin FROM pg_catalog.pg_enum
) AS catalog_rows
CROSS JOIN LATERAL (SELECT nullif(pg_catalog.age(xmin), 2147483647) AS age) AS unless_made_by_initdb
