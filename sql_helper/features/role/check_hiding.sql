-- PostgreSQL's own verdict, which also counts grants by other grantors, to other roles and to PUBLIC.
DO $$
DECLARE
    role_name text := pg_catalog.current_setting('sql_helper.role');
    shown text;
BEGIN
    FOR shown IN
        SELECT pg_catalog.format('%s.%I', c.oid::regclass, a.attname)
        FROM pg_catalog.json_array_elements(pg_catalog.current_setting('sql_helper.hidden')::json) hidden
        JOIN pg_catalog.pg_namespace n ON n.nspname = hidden->>0
        JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = hidden->>1
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
                                      AND a.attname = coalesce(hidden->>2, a.attname)
        WHERE pg_catalog.has_schema_privilege(role_name, n.oid, 'USAGE')
          AND pg_catalog.has_column_privilege(role_name, c.oid, a.attnum, 'SELECT')
    LOOP
        RAISE WARNING 'NOT HIDDEN: % can still read %', role_name, shown;
    END LOOP;
END $$;
