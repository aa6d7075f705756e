-- What pg_stat_statements has recorded of this database's work. Other queries take it in as `{recorded}`.
SELECT * FROM {schema}.pg_stat_statements
WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
  AND calls > 0
  AND query !~* $re$^\s*(BEGIN|START|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|SET|RESET|SHOW|DEALLOCATE|DISCARD)\M$re$
  -- Our own statements, and those that make the ledger.
  AND query NOT LIKE '%/* sql-helper */'
  AND query !~ $re$\msql_helper\M$re$
  AND query NOT LIKE '%EXPLAIN (FORMAT JSON, SUMMARY, VERBOSE %'
