-- The rows that this backend has changed in each table. The numbers may carry over from earlier transactions.
-- The first row says whether PostgreSQL is counting at all.
SELECT 0::oid, '', pg_catalog.current_setting('track_counts')::bool::int::int8, false
UNION ALL
SELECT oid, oid::regclass::text, changed, relnamespace::regnamespace::text = 'sql_helper'
FROM (
  SELECT oid, relnamespace, pg_catalog.pg_stat_get_xact_tuples_inserted(oid)
    + pg_catalog.pg_stat_get_xact_tuples_updated(oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(oid) AS changed
  FROM pg_catalog.pg_class
  WHERE relkind = 'r' AND {which_tables}
) AS tables
WHERE changed > 0
