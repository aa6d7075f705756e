-- Each sequence, once for every 2- or 4-byte column that it fills, or once if there is none.
WITH fills AS (
  SELECT objid AS sequence, refobjid AS relation, refobjsubid AS number FROM pg_catalog.pg_depend
  WHERE classid = 'pg_catalog.pg_class'::regclass AND refclassid = classid AND deptype = 'i' AND refobjsubid > 0
  UNION ALL
  SELECT d.refobjid, ad.adrelid, ad.adnum
  FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_attrdef ad ON ad.oid = d.objid
  WHERE d.classid = 'pg_catalog.pg_attrdef'::regclass AND d.refclassid = 'pg_catalog.pg_class'::regclass
    AND d.refobjsubid = 0
), narrow AS MATERIALIZED (
  SELECT f.sequence, n.nspname, t.relname, a.attname, a.attlen
  FROM fills f
  JOIN pg_catalog.pg_attribute a ON a.attrelid = f.relation AND a.attnum = f.number AND a.attinhcount = 0
  JOIN pg_catalog.pg_type y ON y.oid = a.atttypid
  JOIN pg_catalog.pg_class t ON t.oid = f.relation AND t.relkind IN ('r', 'p')
  JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
  WHERE coalesce(nullif(y.typbasetype, 0), y.oid) IN ('pg_catalog.int2'::regtype, 'pg_catalog.int4'::regtype)
)
SELECT c.oid, n.nspname::text AS schema, c.relname::text AS name,
       s.seqstart AS start, s.seqincrement AS step, s.seqcycle AS cycles,
       CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE s.seqmin END AS bound,
       narrow.nspname::text AS table_schema, narrow.relname::text AS table_name, narrow.attname::text AS column_name,
       narrow.attlen AS column_bytes,
       pg_catalog.has_sequence_privilege(c.oid, 'SELECT, USAGE') AS readable,
       c.oid IN (
         SELECT relation FROM pg_catalog.pg_locks
         WHERE locktype = 'relation'
           AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
           AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
       ) AS locked
FROM pg_catalog.pg_sequence s
JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN narrow ON narrow.sequence = c.oid
WHERE c.relpersistence = 'p' OR c.relpersistence = 'u' AND NOT pg_catalog.pg_is_in_recovery()
