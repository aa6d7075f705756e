-- The size, indexes, partition key and columns of few values of the tables with oids $1.
SELECT
  c.oid,
  -- A table that was never analysed has no estimate, so its pages stand in.
  CASE WHEN c.reltuples > 0 THEN c.reltuples::int8 ELSE pg_catalog.pg_relation_size(c.oid) / 120 END,
  ARRAY(
    SELECT pg_catalog.json_build_array(
      i.indexrelid::regclass::text,
      (SELECT amname FROM pg_catalog.pg_am WHERE oid = x.relam),
      (SELECT opcname FROM pg_catalog.pg_opclass WHERE oid = i.indclass[0]),
      ARRAY(SELECT pg_catalog.pg_get_indexdef(i.indexrelid, n, true) FROM pg_catalog.generate_series(1, i.indnkeyatts) n)
    )
    FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL
  ),
  ARRAY(
    SELECT a.attname::text
    FROM pg_catalog.pg_partitioned_table p
    JOIN pg_catalog.pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = ANY (p.partattrs)
    WHERE p.partrelid = pg_catalog.pg_partition_root(c.oid)
  ),
  ARRAY(
    SELECT attname::text FROM pg_catalog.pg_stats
    WHERE schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace)
      AND tablename = c.relname AND n_distinct BETWEEN 1 AND 19
  )
FROM pg_catalog.pg_class c
WHERE c.oid = ANY ($1::oid[])
