-- This database's ten statements with the most time in all, those with $1 calls or more of $2 seconds or more on
-- average, and a row with no SQL for any that this role may not see.
WITH statements AS (
  SELECT CASE WHEN queryid IS NOT NULL THEN pg_catalog.left(query, 2000) END AS sql,
         pg_catalog.sum(calls)::int8 AS calls, pg_catalog.sum(rows)::int8 AS rows,
         pg_catalog.sum(total_exec_time) / 1000 AS seconds
  FROM ({recorded}) AS recorded
  GROUP BY 1
), ranked AS (
  SELECT *, calls >= $1 AND seconds / calls >= $2 AS slow,
         pg_catalog.row_number() OVER (ORDER BY sql IS NULL, seconds DESC) <= 10 AS top,
         coalesce(seconds / nullif(pg_catalog.sum(seconds) OVER (), 0), 0) AS share
  FROM statements
)
SELECT * FROM ranked WHERE top OR slow OR sql IS NULL ORDER BY seconds DESC
