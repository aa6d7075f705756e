-- Where pg_stat_statements is installed, if it is, and whether this role may read it.
SELECT n.nspname::text AS schema,
       (SELECT setting FROM pg_catalog.pg_settings WHERE name = 'pg_stat_statements.track') AS track,
       EXISTS (SELECT FROM pg_catalog.pg_available_extensions WHERE name = 'pg_stat_statements') AS available,
       pg_catalog.has_schema_privilege(n.oid, 'USAGE') AS usable
FROM (SELECT) AS one
LEFT JOIN pg_catalog.pg_extension e ON e.extname = 'pg_stat_statements'
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
