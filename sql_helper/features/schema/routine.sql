-- The source of function $1, and what uses it. PostgreSQL records no use from a body that it keeps as text, so those
-- are found by the name.
SELECT
  CASE WHEN p.prokind IN ('f', 'p') THEN pg_catalog.pg_get_functiondef(p.oid) END,
  ARRAY(
    SELECT DISTINCT CASE WHEN coalesce(pg_catalog.has_any_column_privilege(owner.relation, 'SELECT'), true)
      THEN pg_catalog.regexp_replace(pg_catalog.pg_describe_object(classid, objid, objsubid), '^rule _RETURN on ', '')
      ELSE 'something that this role may not read'
    END
    FROM pg_catalog.pg_depend
    LEFT JOIN LATERAL (
      -- The table or view that a trigger, a policy, a default or the like is a part of.
      SELECT part.refobjid AS relation FROM pg_catalog.pg_depend part
      WHERE part.classid = pg_depend.classid AND part.objid = pg_depend.objid
        AND part.refclassid = 'pg_catalog.pg_class'::regclass AND part.deptype IN ('a', 'i')
      LIMIT 1
    ) AS owner ON true
    WHERE refclassid = 'pg_catalog.pg_proc'::regclass AND refobjid = p.oid AND deptype IN ('n', 'a')
      AND (classid <> 'pg_catalog.pg_trigger'::regclass OR (SELECT tgparentid = 0 FROM pg_catalog.pg_trigger WHERE oid = objid))
    ORDER BY 1
  ),
  ARRAY(
    SELECT pg_catalog.json_build_array(caller.oid::regprocedure::text, caller.prosrc)
    FROM pg_catalog.pg_proc caller
    WHERE caller.oid >= 16384 AND caller.oid <> p.oid AND caller.prosqlbody IS NULL
      AND pg_catalog.strpos(pg_catalog.lower(caller.prosrc), pg_catalog.lower(p.proname)) > 0
      AND pg_catalog.has_schema_privilege(caller.pronamespace, 'USAGE')
    ORDER BY caller.proname LIMIT 200
  )
FROM pg_catalog.pg_proc p
WHERE p.oid = $1
