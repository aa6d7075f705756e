-- What doctor needs to know of the server and the role. Any role may ask.
WITH tables AS (
    SELECT pg_catalog.has_schema_privilege(n.oid, 'USAGE') AS reachable, c.oid
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
      AND n.nspname !~ '^(pg_|information_schema$|sql_helper$)'
      AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d
                      WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e')
)
SELECT current_user::text AS role,
       pg_catalog.current_database()::text AS database,
       pg_catalog.current_setting('server_version') AS version,
       pg_catalog.current_setting('server_encoding') AS encoding,
       pg_catalog.pg_is_in_recovery() AS standby,
       pg_catalog.current_setting('default_transaction_read_only')::bool AS read_only,
       (SELECT sslversion FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())) AS tls,
       pg_catalog.current_setting('is_superuser')::bool AS superuser,
       ARRAY(SELECT name FROM pg_catalog.unnest(
                 '{pg_read_server_files,pg_write_server_files,pg_execute_server_program}'::text[]) AS name
             WHERE pg_catalog.pg_has_role(name, 'USAGE')) AS machine_roles,
       pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE') AS sees_statistics,
       (SELECT pg_catalog.count(*) FROM tables) AS tables,
       (SELECT pg_catalog.count(*) FROM tables
        WHERE reachable AND pg_catalog.has_any_column_privilege(oid, 'SELECT')) AS readable,
       (SELECT pg_catalog.count(*) FROM tables
        WHERE reachable AND (pg_catalog.has_any_column_privilege(oid, 'INSERT, UPDATE')
                             OR pg_catalog.has_table_privilege(oid, 'DELETE'))) AS writable,
       ARRAY(SELECT extname::text FROM pg_catalog.pg_extension) AS extensions,
       EXISTS (SELECT FROM pg_catalog.pg_settings WHERE name = 'pg_stat_statements.track') AS statements_loaded,
       coalesce((SELECT pg_catalog.has_schema_privilege(oid, 'CREATE')
                 FROM pg_catalog.pg_namespace WHERE nspname = 'sql_helper'),
                pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')) AS may_create_ledger,
       -- NULL where there is no ledger yet.
       (SELECT pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'INSERT')
        FROM pg_catalog.pg_class c
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = 'sql_helper' AND c.relname = 'write_ledger') AS may_use_ledger
