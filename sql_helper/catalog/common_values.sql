-- The usual values of the short, repetitive columns of table $2 in schema $1, from the planner's statistics.
-- pg_stats itself hides columns that the role may not read, and tables under row security.
SELECT DISTINCT ON (attname) attname, most_common_vals::text::text[] || rare.bounds, inherited
FROM pg_catalog.pg_stats
-- A value that the sample held only once is in the histogram instead.
CROSS JOIN LATERAL (SELECT histogram_bounds::text::text[] AS bounds) AS rare
WHERE schemaname = $1 AND tablename = $2 AND avg_width <= 40
  AND coalesce(pg_catalog.cardinality(most_common_freqs) <= 25, $3)
  AND (($3 AND n_distinct < 0 AND pg_catalog.cardinality(rare.bounds) <= 30) OR
    n_distinct BETWEEN 1 AND 25 OR (n_distinct BETWEEN -0.6 AND 0 AND coalesce(pg_catalog.cardinality(rare.bounds), 0) < 10))
ORDER BY attname, inherited DESC
