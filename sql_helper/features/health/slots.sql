-- Replication slots that are lost, keep $1 bytes of WAL, or hold vacuum back by $2 transactions.
SELECT * FROM (
  SELECT slot_name::text AS name, active, wal_status = 'lost' AS lost,
         pg_catalog.pg_wal_lsn_diff({wal_position}, restart_lsn)::int8 AS bytes,
         greatest(pg_catalog.age(xmin), pg_catalog.age(catalog_xmin)) AS age
  FROM pg_catalog.pg_replication_slots
) AS slots
WHERE lost OR bytes >= $1 OR age >= $2
ORDER BY bytes DESC, name
