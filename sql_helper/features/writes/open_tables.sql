-- Tables with no row security on which PUBLIC or anon has any right, if only on one column.
SELECT DISTINCT c.oid, n.nspname, c.relname, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE 'anon' END, privilege_type
FROM (
  SELECT oid, relacl FROM pg_catalog.pg_class WHERE oid >= 16384 AND relacl IS NOT NULL
  UNION ALL
  SELECT attrelid, attacl FROM pg_catalog.pg_attribute WHERE $1 AND attrelid >= 16384 AND attacl IS NOT NULL
) AS granted (oid, rights)
CROSS JOIN pg_catalog.aclexplode(granted.rights)
JOIN pg_catalog.pg_class c USING (oid)
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE (grantee = 0 OR grantee = pg_catalog.to_regrole('anon')) AND c.relkind IN ('r', 'p') AND NOT c.relrowsecurity
  AND c.relpersistence <> 't' AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND objid = c.oid AND deptype = 'e'
  )
ORDER BY 1, 4
