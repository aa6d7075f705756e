-- The users' functions, and those built in that read a table or run a query that they are given as a value.
SELECT p.oid, n.nspname AS schema, p.proname AS name,
       ARRAY(SELECT pg_catalog.jsonb_build_array(tn.nspname, t.typname)
             FROM pg_catalog.unnest(p.proargtypes::oid[]) WITH ORDINALITY argument (type, place)
             JOIN pg_catalog.pg_type t ON t.oid = argument.type
             JOIN pg_catalog.pg_namespace tn ON tn.oid = t.typnamespace ORDER BY place) AS argument_types,
       CASE WHEN l.lanname IN ('sql', 'plpgsql')
            THEN pg_catalog.concat_ws(' ', p.prosrc, pg_catalog.pg_get_function_sqlbody(p.oid),
                                      pg_catalog.pg_get_expr(p.proargdefaults, 0))
            ELSE '' END AS body,
       l.lanname NOT IN ('sql', 'plpgsql', 'c', 'internal') OR p.proname ~ reads_anything AS is_opaque,
       ARRAY(SELECT d.refobjid FROM pg_catalog.pg_depend d
             WHERE d.classid = p.tableoid AND d.objid = p.oid AND d.refclassid = p.tableoid) AS calls,
       p.prosecdef AND p.prorettype NOT IN ('pg_catalog.trigger'::regtype, 'pg_catalog.event_trigger'::regtype)
           AND pg_catalog.has_function_privilege(
               coalesce((SELECT rolname FROM pg_catalog.pg_roles WHERE rolname = $1), 'public'), p.oid, 'EXECUTE'
           ) AS is_callable_definer
FROM pg_catalog.pg_proc p
JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
JOIN pg_catalog.pg_language l ON l.oid = p.prolang
CROSS JOIN (VALUES ('_to_xml|^(dblink|crosstab[234]?|connectby|xpath_table|ts_stat|ts_rewrite)$')) v (reads_anything)
WHERE p.oid >= 16384 OR p.proname ~ reads_anything
ORDER BY n.nspname, p.proname, p.oid
