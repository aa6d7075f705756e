-- Who among PUBLIC and anon gets rights on a table that is created in schema $1, or else in the first on the path.
-- The migration may run as any role, so every role's defaults count.
SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE 'anon' END
FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl)
WHERE defaclobjtype = 'r' AND (grantee = 0 OR grantee = pg_catalog.to_regrole('anon')) AND (
  defaclnamespace = 0
  OR defaclnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = coalesce($1, pg_catalog.current_schema()))
)
