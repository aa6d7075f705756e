-- For the tables with oids $1: their rows and bytes, without a lock, and what their B-tree indexes start with.
SELECT
  c.oid,
  greatest(c.reltuples::int8, pg_catalog.pg_stat_get_live_tuples(c.oid), 0),
  greatest(c.relpages, 0) * pg_catalog.current_setting('block_size')::int8,
  ARRAY(
    SELECT pg_catalog.json_build_array(a.attname, i.indkey[0] = 0)
    FROM pg_catalog.pg_index i
    JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = CASE
      WHEN i.indkey[0] <> 0 THEN i.indkey[0]
      -- An index on lower(column), told from its stored tree.
      WHEN i.indexprs::text ~ ('^[(][{]FUNCEXPR :funcid ' || 'pg_catalog.lower(text)'::regprocedure::oid || ' ')
        THEN pg_catalog.substring(i.indexprs::text, ':varattno ([0-9]+)')::int2
    END
    WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL AND (
      SELECT amname IN ('btree', 'hash') FROM pg_catalog.pg_am WHERE oid = (SELECT relam FROM pg_catalog.pg_class WHERE oid = i.indexrelid)
    )
  )
FROM pg_catalog.pg_class c
WHERE c.oid = ANY ($1::oid[]) AND c.relispopulated
