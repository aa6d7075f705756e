-- Whether some names and objects still have the versions $5. The other arrays say which they are, as in look_up.sql.
-- If not, the text $6 is cast to boolean: either `false`, or a message, which raises an error and so stops the flight.
SELECT (
  CASE WHEN pg_catalog.bool_and(
    wanted.version IS NOT DISTINCT FROM CASE WHEN wanted.oid = 0 THEN ({meanings})::text ELSE {version} END
  ) THEN 'true' ELSE $6 END
)::bool
FROM (
  SELECT
    pg_catalog.unnest((SELECT $1::text[])),
    pg_catalog.unnest((SELECT $2::name[])),
    pg_catalog.unnest((SELECT $3::name[])),
    pg_catalog.unnest((SELECT $4::oid[])),
    pg_catalog.unnest((SELECT $5::text[]))
) AS wanted (kind, schema, name, oid, version)
