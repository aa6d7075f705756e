-- Each view of a user's, with its columns and those that it reads.
SELECT
  r.ev_class,
  ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = r.ev_class AND attnum > 0),
  pg_catalog.array_to_json(ARRAY(
    SELECT pg_catalog.json_build_array(
      refobjid::int8,
      (SELECT relname FROM pg_catalog.pg_class WHERE oid = refobjid),
      (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = refobjid AND attnum = refobjsubid)
    )
    FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND objid = r.oid AND refobjsubid > 0
  ))::text
FROM pg_catalog.pg_rewrite r
WHERE r.rulename = '_RETURN' AND r.ev_class >= 16384
ORDER BY r.ev_class
