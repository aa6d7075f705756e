-- The prepared transactions of this database, oldest first.
SELECT gid, owner::text AS role, pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - prepared) AS seconds
FROM pg_catalog.pg_prepared_xacts
WHERE database = pg_catalog.current_database()
ORDER BY prepared
