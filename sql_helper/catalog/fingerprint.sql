-- What has changed of all that a snapshot holds. $1 and $2 are the token and the estimates' sum from last time.
-- With the same token nothing at all has committed, and the other columns are NULL.
WITH temporary AS MATERIALIZED (
  -- These are left out, since some applications make them all the time.
  SELECT oid FROM pg_catalog.pg_class WHERE relpersistence = 't'
), now AS MATERIALIZED (
  -- A standby has no token, since its snapshot can stay the same across a commit. The start time tells servers apart.
  SELECT CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN pg_catalog.concat_ws(
    ' ', pg_catalog.pg_current_snapshot(), pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time()),
    pg_catalog.current_schemas(true)
  ) END AS token
), estimates AS MATERIALIZED (
  SELECT CASE WHEN (token = $1) IS NOT TRUE THEN (
    SELECT pg_catalog.sum(reltuples::numeric) FROM pg_catalog.pg_class WHERE relpersistence <> 't'
  ) END AS sum
  FROM now
)
SELECT
  token,
  -- Each new version of a catalog row has a higher xmin.
  CASE WHEN (token = $1) IS NOT TRUE THEN (
    SELECT pg_catalog.concat_ws(
      ' ', pg_catalog.count(*),
      -- The sum of xmin, give or take a constant. Casting each xid to a number would take twice as long.
      pg_catalog.count(age) * pg_catalog.age('3'::xid) - pg_catalog.sum(age),
      pg_catalog.current_schemas(true),
      (SELECT pg_catalog.sum(oid::int8) FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(oid, 'USAGE'))
    )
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
      UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE oid >= 16384 AND ev_class NOT IN (TABLE temporary)
    ) AS catalog_rows
    CROSS JOIN LATERAL (SELECT nullif(pg_catalog.age(xmin), 2147483647) AS age) AS unless_made_by_initdb
  ) END AS structure,
  estimates.sum AS estimates_sum,
  CASE WHEN estimates.sum <> coalesce($2, 'NaN'::numeric) THEN (
    SELECT pg_catalog.json_object_agg(oid, reltuples::int8)
    FROM pg_catalog.pg_class WHERE relkind IN ('r', 'm', 'f') AND reltuples >= 0
  ) END AS estimates
FROM now, estimates
