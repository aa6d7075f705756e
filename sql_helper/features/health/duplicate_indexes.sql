-- Indexes that can go because another is the same in every way that a query or a constraint could tell.
WITH indexes AS (
  SELECT i.*, c.relname, c.relnamespace, c.relkind, c.relpages, c.relam, c.reloptions,
         i.indisreplident OR i.indisclustered OR c.relispartition
           OR c.oid IN (SELECT conindid FROM pg_catalog.pg_constraint) AS needed,
         -- The column is new in PostgreSQL 15.
         i.indisunique AND pg_catalog.row_to_json(i)::text LIKE '%"indnullsnotdistinct":true%' AS nulls_collide
  FROM pg_catalog.pg_index i
  JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
  WHERE i.indisvalid AND c.relpersistence <> 't' AND c.oid >= 16384 AND (i.indrelid, i.indkey::text) IN (
    SELECT indrelid, indkey::text FROM pg_catalog.pg_index GROUP BY 1, 2 HAVING pg_catalog.count(*) > 1
  )
), twins AS (
  SELECT *, pg_catalog.first_value(relname) OVER same AS kept,
         pg_catalog.first_value(indisunique AND indimmediate) OVER same AS kept_is_unique,
         pg_catalog.first_value(nulls_collide) OVER same AS kept_nulls_collide
  FROM indexes
  WINDOW same AS (
    PARTITION BY indrelid, relam, reloptions, indnkeyatts, indkey::text, indclass::text, indcollation::text,
      indoption::text,
      -- A stored expression records where each part stood in the statement that made it.
      pg_catalog.regexp_replace(ROW(indexprs, indpred)::text, $re$:location -?\d+$re$, '', 'g')
    ORDER BY indisunique DESC, needed DESC, nulls_collide DESC, indexrelid
  )
)
SELECT n.nspname::text AS schema, x.relname::text AS name, x.kept::text, t.relname::text AS table_name,
       x.relkind = 'I' AS partitioned, x.relpages * pg_catalog.current_setting('block_size')::int8 AS bytes
FROM twins x
JOIN pg_catalog.pg_namespace n ON n.oid = x.relnamespace
JOIN pg_catalog.pg_class t ON t.oid = x.indrelid
WHERE x.relname <> x.kept AND NOT x.needed
  AND (NOT x.indisunique OR x.kept_is_unique AND x.kept_nulls_collide >= x.nulls_collide)
ORDER BY bytes DESC, 1, 2
