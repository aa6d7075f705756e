SELECT t.oid, coalesce(element.typname || '[]', t.typname::text)
FROM pg_catalog.pg_type t
LEFT JOIN pg_catalog.pg_type element ON element.oid = t.typelem AND element.typarray = t.oid
WHERE t.oid = ANY ($1::oid[])
