-- name: meanings
pg_catalog.array_remove(ARRAY(
  SELECT (SELECT oid FROM pg_catalog.pg_type WHERE typname = wanted.name AND typnamespace = schemas.oid)
  FROM ({schemas}) AS schemas (oid)
), NULL)

-- name: version
(
  SELECT pg_catalog.concat(
    ARRAY(SELECT xmin FROM pg_catalog.pg_constraint WHERE contypid = t.oid ORDER BY oid),
    ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND atttypid >= 16384 ORDER BY attnum)
  )
  FROM pg_catalog.pg_type t WHERE oid = wanted.oid
)

-- name: fact
-- Making a value of a type runs the checks of every domain inside it.
SELECT
  t.typnamespace,
  t.typname::text,
  pg_catalog.array_to_string(ARRAY(SELECT conbin::text FROM pg_catalog.pg_constraint WHERE contypid = t.oid), ' '),
  ARRAY(
    SELECT 'type ' || part
    FROM pg_catalog.unnest(
      ARRAY[t.typbasetype, t.typelem]
      || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)
      || ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range WHERE t.typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid))
    ) AS part
    WHERE part >= 16384
  ),
  pg_catalog.jsonb_build_object('noun', 'type')
FROM pg_catalog.pg_type t
WHERE wanted.kind = 'type' AND t.oid = wanted.oid AND wanted.oid >= 16384
