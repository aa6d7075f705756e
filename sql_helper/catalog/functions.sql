-- The functions that this role can call in SQL, and users' trigger functions.
SELECT
  n.nspname, p.proname, n.nspname = ANY (pg_catalog.current_schemas(true)) AS on_search_path,
  p.oid < 16384 OR p.oid IN (
    SELECT objid FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_proc'::regclass AND deptype = 'e'
  ) AS internal,
  pg_catalog.pg_get_function_identity_arguments(p.oid),
  coalesce(pg_catalog.pg_get_function_result(p.oid), 'procedure'),
  pg_catalog.left(d.description, 4000),
  p.oid
FROM pg_catalog.pg_proc p
JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
LEFT JOIN pg_catalog.pg_description d ON d.objoid = p.oid AND d.classoid = 'pg_catalog.pg_proc'::regclass
CROSS JOIN LATERAL (SELECT p.prorettype IN ('trigger'::regtype, 'event_trigger'::regtype)) AS kind (is_trigger)
WHERE (p.oid >= 16384 OR NOT is_trigger) AND 'internal'::regtype <> ALL (p.proargtypes)
  AND (p.oid >= 16384 OR coalesce(d.description, '') !~ '^(implementation of|I/O|deprecated)')
  AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND (is_trigger OR pg_catalog.has_function_privilege(p.oid, 'EXECUTE'))
