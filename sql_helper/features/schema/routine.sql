-- The source of function $1, and what uses it. PostgreSQL records no use from a body that it keeps as text, so those
-- are found by the name.
SELECT
  CASE WHEN p.prokind IN ('f', 'p') THEN pg_catalog.pg_get_functiondef(p.oid) END,
  ARRAY(
    SELECT DISTINCT pg_catalog.regexp_replace(pg_catalog.pg_describe_object(classid, objid, objsubid), '^rule _RETURN on ', '')
    FROM pg_catalog.pg_depend
    WHERE refclassid = 'pg_catalog.pg_proc'::regclass AND refobjid = p.oid AND deptype IN ('n', 'a')
      AND (classid <> 'pg_catalog.pg_trigger'::regclass OR (SELECT tgparentid = 0 FROM pg_catalog.pg_trigger WHERE oid = objid))
    ORDER BY 1
  ),
  ARRAY(
    SELECT pg_catalog.json_build_array(caller.oid::regprocedure::text, caller.prosrc)
    FROM pg_catalog.pg_proc caller
    WHERE caller.oid >= 16384 AND caller.oid <> p.oid AND caller.prosqlbody IS NULL
      AND pg_catalog.strpos(pg_catalog.lower(caller.prosrc), pg_catalog.lower(p.proname)) > 0
      AND pg_catalog.has_schema_privilege(caller.pronamespace, 'USAGE')
    ORDER BY caller.proname LIMIT 200
  )
FROM pg_catalog.pg_proc p
WHERE p.oid = $1
