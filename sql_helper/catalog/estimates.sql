SELECT oid, reltuples::int8 FROM pg_catalog.pg_class WHERE relkind IN ('r', 'm', 'f') AND reltuples >= 0
