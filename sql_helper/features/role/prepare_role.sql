-- Create the role, or take back what it was granted on this database's schemas, tables and sequences.
DO $$
DECLARE
    role_name text := pg_catalog.current_setting('sql_helper.role');
    role_id oid := (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = role_name);
    revocation text;
BEGIN
    IF role_id IS NULL THEN
        EXECUTE pg_catalog.format('CREATE ROLE %I LOGIN', role_name);
    END IF;
    FOR revocation IN
        SELECT pg_catalog.format('REVOKE ALL ON TABLE %s', c.oid::regclass)
        FROM (SELECT oid, relacl FROM pg_catalog.pg_class
              UNION ALL SELECT attrelid, attacl FROM pg_catalog.pg_attribute WHERE NOT attisdropped) held (oid, acl)
        CROSS JOIN pg_catalog.aclexplode(held.acl) a
        JOIN pg_catalog.pg_class c ON c.oid = held.oid
        WHERE a.grantee = role_id AND c.relowner <> role_id
        UNION
        SELECT pg_catalog.format('REVOKE ALL ON SCHEMA %I', nspname)
        FROM pg_catalog.pg_namespace, pg_catalog.aclexplode(nspacl) a
        WHERE a.grantee = role_id AND nspowner <> role_id AND nspname <> 'sql_helper'
        UNION
        SELECT pg_catalog.format('ALTER DEFAULT PRIVILEGES FOR ROLE %s %s REVOKE ALL ON %s', defaclrole::regrole,
                                 'IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace,
                                 CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' ELSE 'SCHEMAS' END)
        FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl) a
        WHERE a.grantee = role_id AND defaclrole <> role_id AND defaclobjtype IN ('r', 'S', 'n')
    LOOP
        EXECUTE pg_catalog.format('%s FROM %I CASCADE', revocation, role_name);
    END LOOP;
    BEGIN
        -- Otherwise a read that goes as COPY takes an entry in pg_stat_statements, with its values in it.
        EXECUTE pg_catalog.format('ALTER ROLE %I SET pg_stat_statements.track_utility = off', role_name);
    EXCEPTION WHEN insufficient_privilege THEN
        RAISE NOTICE 'pg_stat_statements.track_utility stays as it is: that takes a superuser';
    END;
END $$;
