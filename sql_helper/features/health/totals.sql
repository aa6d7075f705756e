-- Each statement's counters. Those that this role may not see have no id.
SELECT queryid, pg_catalog.sum(calls)::int8, pg_catalog.sum(total_exec_time) / 1000, pg_catalog.sum(rows)::int8,
       pg_catalog.sum(shared_blks_hit + shared_blks_read)::int8
FROM ({recorded}) AS recorded
GROUP BY queryid
