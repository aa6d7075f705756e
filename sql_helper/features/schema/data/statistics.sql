-- What ANALYZE found in the tables with oids $1: in all columns, or if $2 is false only in those of text and JSON.
-- At most $3 values or documents come from each end of a list. pg_stats itself hides columns that the role may not
-- read, and tables under row security.
SELECT
  wanted.oid, attname AS name, type.name AS type, inherited, null_frac, n_distinct,
  common[:$3] AS common,
  CASE WHEN pg_catalog.cardinality(bounds) <= 2 * $3 THEN bounds ELSE bounds[:$3] || bounds[pg_catalog.cardinality(bounds) - $3 + 1:] END AS bounds
FROM (
  SELECT c.oid, c.relname, n.nspname, a.attname AS column_name, a.atttypid
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
  WHERE c.oid = ANY ($1::oid[])
    AND ($2 OR a.atttypid IN (SELECT oid FROM pg_catalog.pg_type WHERE typcategory = 'S' OR typname = 'jsonb'))
  OFFSET 0
) AS wanted
CROSS JOIN LATERAL (
  SELECT * FROM pg_catalog.pg_stats
  WHERE schemaname = wanted.nspname AND tablename = wanted.relname AND attname = wanted.column_name
  ORDER BY inherited DESC LIMIT 1
) AS found
CROSS JOIN LATERAL (
  SELECT
    pg_catalog.format_type(coalesce(nullif(typbasetype, 0), oid), NULL) AS name,
    typcategory = 'D' AND coalesce(nullif(typbasetype, 0), oid) < 16384 AS is_date,
    typcategory = 'N' OR typname = 'jsonb' OR (typcategory = 'S' AND avg_width <= 80) AS has_values
  FROM pg_catalog.pg_type WHERE oid = wanted.atttypid
) AS type
CROSS JOIN LATERAL (
  SELECT
    -- As JSON a date is in ISO style, whatever the session's is.
    CASE
      WHEN is_date THEN ARRAY(SELECT pg_catalog.json_array_elements_text(pg_catalog.array_to_json(most_common_vals)))
      WHEN has_values THEN most_common_vals::text::text[]
    END AS common,
    CASE
      WHEN is_date THEN ARRAY(SELECT pg_catalog.json_array_elements_text(pg_catalog.array_to_json(histogram_bounds)))
      WHEN has_values THEN histogram_bounds::text::text[]
    END AS bounds
  OFFSET 0
) AS lists
