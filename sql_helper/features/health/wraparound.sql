-- The databases whose oldest unfrozen transaction or multixact id is $1 old or more. Any one can stop the whole server.
SELECT datname::text AS name, datallowconn AS connectable, ids.kind, ids.age
FROM pg_catalog.pg_database,
     LATERAL (VALUES ('transaction', pg_catalog.age(datfrozenxid)), ('multixact', pg_catalog.mxid_age(datminmxid)))
       AS ids (kind, age)
WHERE ids.age >= $1
ORDER BY ids.age DESC, datname <> pg_catalog.current_database(), datname
