-- What advice on speed needs to know of the tables with oids $1.
SELECT
  c.oid,
  -- A table that was never analysed has no estimate, so its pages stand in.
  CASE WHEN c.reltuples > 0 THEN c.reltuples::int8 ELSE pg_catalog.pg_relation_size(c.oid) / 120 END AS rows,
  c.relpages AS pages,
  -- Measuring its TOAST table would wait for a lock.
  EXISTS (
    SELECT FROM pg_catalog.pg_class toast
    WHERE toast.oid = c.reltoastrelid AND (toast.relpages > 0 OR pg_catalog.pg_stat_get_live_tuples(toast.oid) > 0)
  ) AS has_long_values,
  ARRAY(
    SELECT pg_catalog.json_build_array(
      i.indexrelid::regclass::text,
      pg_catalog.pg_get_indexdef(i.indexrelid),
      x.relpages * pg_catalog.current_setting('block_size')::int8,
      NOT (i.indisunique OR i.indisexclusion OR i.indisreplident OR i.indisclustered OR x.relispartition)
    )
    FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND i.indisvalid
    ORDER BY i.indexrelid
  ) AS indexes,
  ARRAY(
    SELECT a.attname::text
    FROM pg_catalog.pg_partitioned_table p
    JOIN pg_catalog.pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = ANY (p.partattrs)
    WHERE p.partrelid = pg_catalog.pg_partition_root(c.oid)
  ) AS partition_key,
  ARRAY(
    SELECT pg_catalog.json_build_array(
      attname, avg_width, n_distinct, null_frac,
      CASE WHEN n_distinct BETWEEN 1 AND 19 AND avg_width <= 40 THEN most_common_vals::text::text[] END,
      CASE WHEN n_distinct BETWEEN 1 AND 19 THEN most_common_freqs END
    )
    FROM pg_catalog.pg_stats
    WHERE schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace)
      AND tablename = c.relname AND NOT inherited
  ) AS columns,
  -- A standby does not have the primary's counters.
  CASE WHEN pg_catalog.current_setting('track_counts')::bool AND NOT pg_catalog.pg_is_in_recovery() THEN ARRAY[
    pg_catalog.pg_stat_get_tuples_inserted(c.oid),
    pg_catalog.pg_stat_get_tuples_updated(c.oid),
    pg_catalog.pg_stat_get_tuples_deleted(c.oid),
    pg_catalog.pg_stat_get_numscans(c.oid) + (
      SELECT coalesce(pg_catalog.sum(pg_catalog.pg_stat_get_numscans(indexrelid)), 0)::int8
      FROM pg_catalog.pg_index WHERE indrelid = c.oid
    )
  ] END AS traffic
FROM pg_catalog.pg_class c
WHERE c.oid = ANY ($1::oid[])
