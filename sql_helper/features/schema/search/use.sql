-- How many rows each of the tables with oids $1 has by PostgreSQL's counters, and how often it has been scanned.
SELECT
  oid,
  pg_catalog.pg_stat_get_live_tuples(oid),
  pg_catalog.pg_stat_get_numscans(oid) + coalesce((
    SELECT pg_catalog.sum(pg_catalog.pg_stat_get_numscans(indexrelid))::int8 FROM pg_catalog.pg_index WHERE indrelid = wanted.oid
  ), 0)
FROM pg_catalog.unnest($1::oid[]) AS wanted (oid)
