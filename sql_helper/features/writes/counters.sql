-- The rows that this backend has changed in each table. The numbers may carry over from earlier transactions.
-- The first row says whether PostgreSQL is counting at all. A partition goes by the name of its table.
SELECT
  pg_catalog.current_setting('track_counts')::bool AS is_counting, 0::oid AS oid, '' AS name, false AS is_ledger,
  0::int8 AS inserted, 0::int8 AS updated, 0::int8 AS deleted
UNION ALL
SELECT
  true, oid, coalesce(pg_catalog.pg_partition_root(oid), oid::regclass)::text,
  relnamespace::regnamespace::text = 'sql_helper', inserted, updated, deleted
FROM (
  SELECT
    oid, relnamespace, pg_catalog.pg_stat_get_xact_tuples_inserted(oid) AS inserted,
    pg_catalog.pg_stat_get_xact_tuples_updated(oid) AS updated, pg_catalog.pg_stat_get_xact_tuples_deleted(oid) AS deleted
  FROM pg_catalog.pg_class
  WHERE relkind = 'r' AND {which_tables}
) AS tables
WHERE inserted + updated + deleted > 0
