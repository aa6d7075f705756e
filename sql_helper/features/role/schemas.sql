SELECT nspname, pg_catalog.has_schema_privilege('public', oid, 'USAGE')
FROM pg_catalog.pg_namespace
WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'sql_helper')
ORDER BY nspname
