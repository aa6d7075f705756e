-- Each limit on connections, with how many count against it and who has the most.
WITH clients AS MATERIALIZED (
  SELECT datid, usesysid, usename, application_name, state
  FROM pg_catalog.pg_stat_activity
  WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND coalesce(backend_type, 'client backend') = 'client backend'
), limits (scope, name, oid, allowed) AS (
  SELECT 'server', '', 0::oid, pg_catalog.current_setting('max_connections')::int
    - pg_catalog.current_setting('superuser_reserved_connections')::int
    - coalesce(pg_catalog.current_setting('reserved_connections', true)::int, 0)
  UNION ALL
  SELECT 'database', datname::text, oid, datconnlimit FROM pg_catalog.pg_database
  WHERE datconnlimit > 0 AND datname = pg_catalog.current_database()
  UNION ALL
  -- A role that may connect once or twice is meant to use all that it has.
  SELECT 'role', rolname::text, oid, rolconnlimit FROM pg_catalog.pg_roles WHERE rolconnlimit > 2 AND NOT rolsuper
)
SELECT l.scope, l.name, l.allowed, c.usename::text AS role, c.application_name AS application, c.state,
       pg_catalog.count(*) AS connections,
       (pg_catalog.sum(pg_catalog.count(*)) OVER (PARTITION BY l.scope, l.name))::int AS used
FROM limits l
JOIN clients c ON l.oid = CASE l.scope WHEN 'database' THEN c.datid WHEN 'role' THEN c.usesysid ELSE l.oid END
GROUP BY 1, 2, 3, 4, 5, 6
ORDER BY l.scope DESC, l.name, connections DESC
