-- Who waits for a lock in this database, and for whom. Unlike pg_stat_activity, pg_locks hides nothing from any role.
WITH locks AS MATERIALIZED (
  SELECT *,
         ROW(locktype, database, relation, page, tuple, virtualxid, transactionid, classid, objid, objsubid)::text
           AS tag,
         pg_catalog.array_position(
           '{AccessShareLock, RowShareLock, RowExclusiveLock, ShareUpdateExclusiveLock, ShareLock,
             ShareRowExclusiveLock, ExclusiveLock, AccessExclusiveLock}'::text[], mode) AS strength
  FROM pg_catalog.pg_locks
  WHERE NOT granted OR pid IS NULL OR locktype = 'tuple'
), prepared AS MATERIALIZED (
  SELECT held.tag, held.strength, x.gid
  FROM pg_catalog.pg_prepared_xacts x
  JOIN locks own ON own.transactionid = x.transaction AND own.pid IS NULL
  JOIN locks held ON held.virtualtransaction = own.virtualtransaction AND held.pid IS NULL
)
SELECT w.pid, w.locktype, w.mode, n.nspname::text AS schema, c.relname::text AS name,
       coalesce(pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - w.waitstart), 0) AS seconds,
       pg_catalog.pg_blocking_pids(w.pid)::oid[] AS blockers,
       -- pg_blocking_pids gives 0 for any prepared transaction. The sums spell out the table of conflicting modes.
       ARRAY(
         SELECT DISTINCT p.gid FROM prepared p
         WHERE p.tag = w.tag AND (
           p.strength + w.strength > 8 AND (p.strength, w.strength) <> (5, 5)
           OR p.strength + w.strength = 8 AND least(p.strength, w.strength) >= 3)
       ) AS prepared
FROM locks w
JOIN pg_catalog.pg_database d ON d.datname = pg_catalog.current_database()
LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = w.pid
-- The first to wait for a row waits for a transaction, and names the table only in the tuple lock that it holds.
LEFT JOIN pg_catalog.pg_class c ON c.oid = coalesce(
  w.relation, (SELECT t.relation FROM locks t WHERE t.pid = w.pid AND t.locktype = 'tuple' LIMIT 1))
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE NOT w.granted AND d.oid IN (a.datid, w.database)
ORDER BY w.waitstart, w.pid
