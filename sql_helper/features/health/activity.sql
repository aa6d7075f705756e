-- Every other process of the server, longest in its state first.
SELECT pid, leader_pid, usename::text AS role, application_name AS application, backend_type AS kind, state,
       query AS sql, wait_event_type || ':' || wait_event AS wait,
       coalesce(query = '<insufficient privilege>', false) AS hidden,
       -- The kind of a hidden process is hidden too, but only a client's has both a role and a database.
       coalesce(datname = pg_catalog.current_database() AND usesysid IS NOT NULL
                AND coalesce(backend_type, 'client backend') = 'client backend', false) AS is_client_here,
       pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - state_change) AS state_seconds,
       pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - xact_start) AS transaction_seconds
FROM pg_catalog.pg_stat_activity
WHERE pid <> pg_catalog.pg_backend_pid()
ORDER BY state_change, pid
