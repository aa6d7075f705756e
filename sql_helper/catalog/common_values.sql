-- The usual values of the short, repetitive columns of the tables with schemas $1 and names $2.
-- pg_stats itself hides columns that the role may not read, and tables under row security.
SELECT wanted.member, found.*
FROM ROWS FROM (pg_catalog.unnest($1::name[]), pg_catalog.unnest($2::name[])) WITH ORDINALITY AS wanted (schema, name, member)
CROSS JOIN LATERAL (
  SELECT DISTINCT ON (attname) attname AS name, most_common_vals::text::text[] || rare.bounds AS common, inherited
  FROM pg_catalog.pg_stats
  -- A value that the sample held only once is in the histogram instead.
  CROSS JOIN LATERAL (SELECT histogram_bounds::text::text[] AS bounds) AS rare
  WHERE schemaname = wanted.schema AND tablename = wanted.name AND avg_width <= 40
    AND pg_catalog.cardinality(most_common_freqs) <= 25
    AND (
      n_distinct BETWEEN 1 AND 25
      OR (n_distinct BETWEEN -0.6 AND 0 AND coalesce(pg_catalog.cardinality(rare.bounds), 0) < 10)
    )
  ORDER BY attname, inherited DESC
) AS found
ORDER BY wanted.member, found.name
