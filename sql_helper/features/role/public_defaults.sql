-- Who gives PUBLIC the tables that they will create, and in which schema (NULL for any).
SELECT pg_catalog.pg_get_userbyid(d.defaclrole), n.nspname
FROM pg_catalog.pg_default_acl d
CROSS JOIN pg_catalog.aclexplode(d.defaclacl) a
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = d.defaclnamespace
WHERE d.defaclobjtype = 'r' AND a.grantee = 0 AND a.privilege_type = 'SELECT'
ORDER BY 1, 2
