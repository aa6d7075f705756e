-- name: meanings
ARRAY(
  SELECT pg_catalog.unnest(ARRAY(SELECT oid FROM pg_catalog.pg_proc WHERE proname = wanted.name AND pronamespace = schemas.oid))
  FROM ({schemas}) AS schemas (oid)
  ORDER BY 1
)

-- name: version
(
  SELECT xmin || ' ' || pg_catalog.hashtextextended(pg_catalog.concat(
    pronamespace::regnamespace,
    CASE WHEN prosecdef THEN proowner::regrole || pg_catalog.current_setting('search_path') END
  ) COLLATE "C", 0)
  FROM pg_catalog.pg_proc WHERE oid = wanted.oid
)

-- name: fact
SELECT
  p.pronamespace,
  p.proname::text,
  pg_catalog.concat_ws(' ', p.proargdefaults, CASE WHEN is_readable THEN p.prosqlbody END),
  ARRAY(
    SELECT 'type ' || type
    FROM pg_catalog.unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]) || p.prorettype) AS type
    WHERE type >= 16384
    UNION ALL
    SELECT 'function ' || step
    FROM pg_catalog.pg_aggregate,
      pg_catalog.unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[]) AS step
    WHERE aggfnoid = p.oid AND p.oid >= 16384 AND step <> 0
    UNION ALL
    -- A compiled function can be declared again under another name and a milder label.
    SELECT 'function ' || twin.oid
    FROM pg_catalog.pg_proc twin
    WHERE language IN ('c', 'internal') AND p.prokind <> 'a' AND NOT is_shipped
      AND twin.prosrc = p.prosrc AND twin.oid < p.oid
  ),
  pg_catalog.jsonb_build_object(
    'noun', CASE p.prokind WHEN 'a' THEN 'aggregate' WHEN 'p' THEN 'procedure' ELSE 'function' END,
    'language', language,
    'body', CASE WHEN is_readable AND p.prosqlbody IS NULL THEN p.prosrc END,
    -- What takes `internal` is a part of an aggregate or of TABLESAMPLE, whose label nobody sets with care.
    -- Nor does anyone for a compiled trigger function, such as tsvector_update_trigger.
    'is_volatile',
      p.provolatile = 'v' AND 'internal'::regtype <> ALL (p.proargtypes) AND p.prorettype <> 'trigger'::regtype,
    'is_shipped', is_shipped,
    'is_believed', is_believed,
    'has_old_strings', has_old_strings,
    'least_arguments', CASE WHEN p.prokind = 'f' THEN p.pronargs - p.pronargdefaults END,
    'most_arguments', CASE WHEN p.provariadic = 0 THEN p.pronargs END,
    'takes_row', (
      SELECT t.typtype IN ('c', 'd', 'p') OR t.oid >= 16384 OR p.provariadic <> 0
      FROM pg_catalog.pg_type t WHERE t.oid = p.proargtypes[0]
    ) IS TRUE,
    'search_path', coalesce(
      (SELECT pg_catalog.substr(s, 13) FROM pg_catalog.unnest(p.proconfig) AS s WHERE s ^@ 'search_path='),
      -- For its owner "$user" is another schema, and schemas that are closed to us may be open.
      CASE WHEN p.prosecdef THEN pg_catalog.current_setting('search_path') END
    ),
    'definer', CASE WHEN p.prosecdef THEN pg_catalog.pg_get_userbyid(p.proowner) END
  )
FROM pg_catalog.pg_proc p
CROSS JOIN LATERAL (
  SELECT
    (SELECT lanname FROM pg_catalog.pg_language WHERE oid = p.prolang) AS language,
    p.oid < 16384 OR (
      SELECT true FROM pg_catalog.pg_depend
      WHERE classid = 'pg_catalog.pg_proc'::regclass AND objid = p.oid AND deptype = 'e' LIMIT 1
    ) IS TRUE AS is_shipped,
    (p.proconfig::text ~* 'standard_conforming_strings=(of|f|n|0)') IS TRUE AS has_old_strings
  OFFSET 0
) AS origin
CROSS JOIN LATERAL (
  SELECT is_shipped AND p.provolatile <> 'v' AND language IN ('sql', 'plpgsql')
    AND NOT p.proargtypes::oid[] && '{text,varchar,name,text[],regclass,regproc,regprocedure}'::regtype[]::oid[]
) AS label (is_believed)
CROSS JOIN LATERAL (SELECT language IN ('sql', 'plpgsql') AND NOT is_believed AND NOT has_old_strings) AS source (is_readable)
WHERE wanted.kind = 'function' AND p.oid = wanted.oid
