-- Views that read a table with the rights of an owner whom its row security does not bind, and the roles that it
-- does bind and that may read them, directly or through other views. Nothing here locks a view.
WITH RECURSIVE reads AS MATERIALIZED (
  SELECT DISTINCT v.oid AS view, d.refobjid AS source
  FROM pg_catalog.pg_rewrite r
  JOIN pg_catalog.pg_class v ON v.oid = r.ev_class AND v.oid >= 16384 AND v.relkind IN ('v', 'm')
  JOIN pg_catalog.pg_depend d ON d.classid = 'pg_catalog.pg_rewrite'::regclass AND d.objid = r.oid
   AND d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid <> v.oid
  WHERE r.ev_type = '1' AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_options_to_table(v.reloptions)
    WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::bool END
  )
), shown AS (
  SELECT reads.view, reads.view AS cause, t.oid AS secured
  FROM reads
  JOIN pg_catalog.pg_class t ON t.oid = reads.source AND t.relrowsecurity
  JOIN pg_catalog.pg_class v ON v.oid = reads.view
  JOIN pg_catalog.pg_roles owner ON owner.oid = v.relowner
  WHERE owner.rolsuper OR owner.rolbypassrls OR v.relkind = 'm'
     OR pg_catalog.pg_has_role(owner.oid, t.relowner, 'USAGE') AND NOT t.relforcerowsecurity
  UNION
  SELECT reads.view, shown.cause, shown.secured FROM shown JOIN reads ON reads.source = shown.view
)
SELECT n.nspname::text AS schema, v.relname::text AS name, shown.secured::regclass::text AS secured,
       shown.cause::regclass::text AS cause,
       cause.relkind = 'v' AND pg_catalog.current_setting('server_version_num')::int >= 150000 AS can_invoke,
       pg_catalog.array_agg(DISTINCT coalesce(pg_catalog.quote_ident(reader.rolname), 'PUBLIC')) AS readers
FROM shown
JOIN pg_catalog.pg_class v ON v.oid = shown.view
JOIN pg_catalog.pg_namespace n ON n.oid = v.relnamespace
JOIN pg_catalog.pg_class cause ON cause.oid = shown.cause
JOIN pg_catalog.pg_class t ON t.oid = shown.secured
CROSS JOIN LATERAL (
  SELECT v.relacl UNION ALL SELECT attacl FROM pg_catalog.pg_attribute WHERE attrelid = v.oid AND attacl IS NOT NULL
) AS lists (acl)
CROSS JOIN LATERAL pg_catalog.aclexplode(lists.acl) AS granted
LEFT JOIN pg_catalog.pg_roles reader ON reader.oid = granted.grantee
WHERE granted.privilege_type = 'SELECT' AND granted.grantee <> v.relowner AND (reader.oid IS NULL OR NOT (
  reader.rolsuper OR reader.rolbypassrls
  OR pg_catalog.pg_has_role(reader.oid, t.relowner, 'USAGE') AND NOT t.relforcerowsecurity
))
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 2, 3, 4
