-- The names of the types $1, of their arrays and base types, and if $2 of every built-in type.
SELECT
  t.oid,
  coalesce(
    (SELECT element.typname || '[]' FROM pg_catalog.pg_type element WHERE element.oid = t.typelem AND element.typarray = t.oid),
    t.typname::text
  ) AS label,
  t.oid::regtype::text AS sql_name
FROM pg_catalog.pg_type t
WHERE t.oid = ANY (ARRAY(
  SELECT pg_catalog.unnest(ARRAY[oid, typarray, typbasetype]) FROM pg_catalog.pg_type WHERE oid = ANY ((SELECT $1::oid[])::oid[])
  UNION ALL
  SELECT oid FROM pg_catalog.pg_type WHERE (SELECT $2::bool) AND oid < 16384
))
