-- Foreign keys, then the primary keys and other unique indexes that hold for every row.
SELECT conrelid AS relation, 'foreign' AS kind, conkey AS columns, confrelid AS target, confkey AS target_columns, oid
FROM pg_catalog.pg_constraint
WHERE contype = 'f' AND conparentid = 0
UNION ALL
SELECT indrelid, CASE WHEN indisprimary THEN 'primary' ELSE 'unique' END, (indkey::int2[])[0:indnkeyatts - 1],
       NULL, NULL, indexrelid
FROM pg_catalog.pg_index
WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
ORDER BY oid
