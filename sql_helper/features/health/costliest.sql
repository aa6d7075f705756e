-- The $1 queries and writes that have taken the most time, after a row with no SQL for any that this role may not see.
SELECT CASE WHEN queryid IS NOT NULL THEN pg_catalog.left(pg_catalog.min(query), 100000) END AS sql,
       pg_catalog.sum(calls)::int8 AS calls, pg_catalog.sum(rows)::int8 AS rows,
       pg_catalog.sum(total_exec_time) / 1000 AS seconds,
       pg_catalog.sum(shared_blks_hit + shared_blks_read)::int8 AS pages,
       pg_catalog.count(queryid) OVER ()::int AS statements
FROM ({recorded}) AS recorded
WHERE queryid IS NULL OR query ~* $re$^(\s|\(|--[^\n]*\n|/\*([^*]|\*+[^*/])*\*+/)*(SELECT|WITH|TABLE|INSERT|UPDATE|DELETE|MERGE)\M$re$
GROUP BY queryid
ORDER BY queryid IS NOT NULL, seconds DESC
LIMIT $1
