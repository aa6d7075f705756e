SELECT pg_catalog.format_type(enumtypid, NULL), pg_catalog.array_agg(enumlabel::text ORDER BY enumsortorder)
FROM pg_catalog.pg_enum
GROUP BY enumtypid
