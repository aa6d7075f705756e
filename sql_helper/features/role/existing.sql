SELECT r.rolsuper OR r.rolcreaterole OR r.rolreplication OR r.rolbypassrls
           OR r.oid = (SELECT datdba FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
           OR EXISTS (SELECT FROM pg_catalog.pg_namespace n
                      WHERE n.nspname !~ '^pg_' AND n.nspname <> 'sql_helper'
                        AND (n.nspowner = r.oid OR EXISTS (SELECT FROM pg_catalog.pg_class c
                                                           WHERE c.relnamespace = n.oid AND c.relowner = r.oid))),
       ARRAY(SELECT DISTINCT pg_catalog.pg_get_userbyid(roleid) FROM pg_catalog.pg_auth_members
             WHERE member = r.oid ORDER BY 1)
FROM pg_catalog.pg_roles r
WHERE r.rolname = $1
