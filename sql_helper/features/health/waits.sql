-- What each of this database's other busy clients waits for at this instant.
SELECT coalesce(wait_event_type || ':' || wait_event, 'CPU')
FROM pg_catalog.pg_stat_activity
WHERE datname = pg_catalog.current_database() AND state = 'active' AND backend_type = 'client backend'
  AND pid <> pg_catalog.pg_backend_pid()
