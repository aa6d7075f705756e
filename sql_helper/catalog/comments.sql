SELECT objoid, objsubid, pg_catalog.left(description, 4000)
FROM pg_catalog.pg_description
WHERE classoid = 'pg_catalog.pg_class'::regclass AND objoid >= 16384
