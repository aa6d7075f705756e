-- Foreign keys of tables with $1 rows or more that no index serves. A partitioned table is judged by its partitions.
SELECT n.nspname::text AS schema, t.relname::text AS name, t.reltuples::int8 AS rows,
       pn.nspname::text AS parent_schema, p.relname::text AS parent,
       ARRAY(
         SELECT a.attname::text FROM pg_catalog.unnest(k.conkey) WITH ORDINALITY AS key (number, place)
         JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum = key.number
         ORDER BY key.place
       ) AS columns,
       pg_catalog.pg_stat_get_tuples_deleted(p.oid) AS parent_deletes
FROM (
  -- A key to a partitioned table has a copy for each partition.
  SELECT DISTINCT ON (conrelid, conkey) conrelid, conkey, confrelid FROM pg_catalog.pg_constraint
  WHERE contype = 'f' ORDER BY conrelid, conkey, oid
) AS k
JOIN pg_catalog.pg_class t ON t.oid = k.conrelid
JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
JOIN pg_catalog.pg_class p ON p.oid = k.confrelid
JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
WHERE t.relkind = 'r' AND t.relpersistence <> 't' AND t.reltuples >= $1::int8 AND NOT EXISTS (
  SELECT FROM pg_catalog.pg_index i,
       LATERAL (SELECT (i.indkey::int2[])[0:least(i.indnkeyatts, pg_catalog.cardinality(k.conkey)) - 1]) AS first (keys)
  WHERE i.indrelid = t.oid AND i.indisvalid
    AND (first.keys @> k.conkey
         OR i.indisunique AND i.indnkeyatts < pg_catalog.cardinality(k.conkey) AND first.keys <@ k.conkey)
    -- Of partial indexes, only one that says IS NOT NULL has every row that a key can match.
    AND (i.indpred IS NULL OR i.indpred::text ~ ($re$^\{NULLTEST :arg \{VAR :varno 1 :varattno ($re$
         || pg_catalog.array_to_string(k.conkey, '|') || $re$) [^{}]*\} :nulltesttype 1 $re$))
)
ORDER BY pg_catalog.pg_stat_get_tuples_deleted(p.oid) > 0 DESC, rows DESC, 1, 2, columns
