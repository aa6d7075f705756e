-- How column $2 of table $1 relates to the type named $3.
SELECT
  pg_catalog.format_type(a.atttypid, a.atttypmod) AS old_type,
  a.atttypid = new.oid AS same_type,
  EXISTS (
    SELECT FROM pg_catalog.pg_cast WHERE castsource = a.atttypid AND casttarget = new.oid AND castmethod = 'b'
  ) OR (
    ARRAY[a.atttypid, new.oid] <@ ARRAY['timestamp'::regtype, 'timestamptz'::regtype]::oid[]
    AND pg_catalog.current_setting('TimeZone') IN ('UTC', 'Etc/UTC', 'GMT')
  ) AS same_bytes,
  -- Text converts to nothing else by itself, and a number to no boolean or date.
  (SELECT typcategory FROM pg_catalog.pg_type WHERE oid = new.oid AND typtype <> 'd')
    NOT IN ('S', (SELECT typcategory FROM pg_catalog.pg_type WHERE oid = a.atttypid))
    AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_cast WHERE castsource = a.atttypid AND casttarget = new.oid AND castcontext <> 'e'
    ) AS needs_using
FROM pg_catalog.pg_attribute a, (SELECT pg_catalog.to_regtype($3)::oid) AS new (oid)
WHERE a.attrelid = $1 AND a.attname = $2
