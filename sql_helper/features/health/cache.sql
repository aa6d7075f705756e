-- This database's block reads, if there were $1 or more and far too many to be those that fill an empty cache.
SELECT blks_hit AS hits, blks_read AS reads, pg_catalog.current_setting('shared_buffers') AS shared_buffers
FROM pg_catalog.pg_stat_database
WHERE datname = pg_catalog.current_database()
  AND blks_read >= greatest($1, 10 * (SELECT setting::int8 FROM pg_catalog.pg_settings WHERE name = 'shared_buffers'))
