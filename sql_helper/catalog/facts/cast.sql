-- name: meanings
-- A cast has no name, so these are all that users have made with a function.
ARRAY(SELECT oid FROM pg_catalog.pg_cast WHERE oid >= 16384 AND castfunc <> 0 ORDER BY 1)

-- name: version
(SELECT xmin::text FROM pg_catalog.pg_cast WHERE oid = wanted.oid)

-- name: fact
SELECT
  NULL::oid,
  'from ' || k.castsource::regtype || ' to ' || k.casttarget::regtype,
  NULL::text,
  ARRAY['function ' || k.castfunc],
  pg_catalog.jsonb_build_object(
    'noun', 'cast',
    'needs_types', ARRAY(
      SELECT (SELECT coalesce(nullif(typelem, 0), oid)::int8 FROM pg_catalog.pg_type WHERE oid = type)
      FROM pg_catalog.unnest(ARRAY[
        CASE WHEN k.castsource >= 16384 THEN k.castsource END,
        CASE
          -- to_json() and its kin call a user's cast to json without naming it.
          WHEN k.casttarget = 'pg_catalog.json'::regtype AND k.castsource >= 16384 THEN NULL
          WHEN k.casttarget >= 16384 OR k.castcontext = 'e' OR (k.castcontext = 'a' AND k.castsource < 16384)
          THEN k.casttarget
        END
      ]) AS type
      WHERE type IS NOT NULL
    )
  )
FROM pg_catalog.pg_cast k
WHERE wanted.kind = 'cast' AND k.oid = wanted.oid AND (
  SELECT true FROM pg_catalog.pg_depend
  WHERE classid = 'pg_catalog.pg_cast'::regclass AND objid = k.oid AND deptype IN ('e', 'i') LIMIT 1
) IS NULL
