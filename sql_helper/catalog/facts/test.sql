-- Whether some names and objects still have the versions $5. The other arrays say which they are, as in look_up.sql.
-- If not, the text $6 is cast to boolean: either `false`, or a message, which raises an error and so stops the flight.
SELECT (
  CASE WHEN pg_catalog.bool_and(
    wanted.version IS NOT DISTINCT FROM CASE WHEN wanted.oid = 0 THEN ({meanings})::text ELSE {version} END
  ) THEN 'true' ELSE $6 END
)::bool
FROM (
  SELECT
    pg_catalog.unnest(kinds), pg_catalog.unnest(schemas), pg_catalog.unnest(names), pg_catalog.unnest(oids),
    pg_catalog.unnest(versions)
  -- This hides the arrays' lengths, so that PostgreSQL plans the query once and not at every call.
  FROM (SELECT $1::text[], $2::name[], $3::name[], $4::oid[], $5::text[] OFFSET 0) AS given (kinds, schemas, names, oids, versions)
) AS wanted (kind, schema, name, oid, version)
