-- The quoted schemas of HypoPG and pg_trgm. A role that may not use HypoPG gets advice that is untested, and no error.
SELECT extname::text, extnamespace::regnamespace::text
FROM pg_catalog.pg_extension
WHERE extname = 'pg_trgm' OR extname = 'hypopg' AND pg_catalog.has_schema_privilege(extnamespace, 'USAGE')
