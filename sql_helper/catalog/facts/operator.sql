-- name: meanings
ARRAY(
  SELECT oid FROM pg_catalog.pg_operator
  -- The cast keeps PostgreSQL off the index of names, where dozens of built-in operators share each one.
  WHERE oid >= 16384 AND oprname::text = wanted.name::text COLLATE "C"
    AND CASE wanted.schema WHEN '' THEN pg_catalog.pg_operator_is_visible(oid) ELSE oprnamespace = {schema} END
  ORDER BY 1
)

-- name: version
(SELECT xmin::text FROM pg_catalog.pg_operator WHERE oid = wanted.oid)

-- name: fact
SELECT
  NULL::oid,
  o.oprname::text,
  NULL::text,
  -- The planner may swap an operator for its commutator or negator.
  ARRAY(
    SELECT 'function ' || o.oprcode::oid WHERE o.oprcode <> 0
    UNION ALL
    SELECT 'operator ' || other FROM pg_catalog.unnest(ARRAY[o.oprcom, o.oprnegate]) AS other WHERE other >= 16384
  ),
  pg_catalog.jsonb_build_object(
    'noun', 'operator',
    -- One that extends a built-in symbol to two values of a user's type is chosen only where such a value is at hand.
    'needs_types', ARRAY(
      SELECT oid::int8 FROM pg_catalog.pg_type
      WHERE oid = o.oprleft AND oid = o.oprright AND oid >= 16384 AND typtype <> 'd' AND typelem = 0
        AND o.oprname IN ('=', '<>', '<', '<=', '>', '>=', '||', '~~', '~', '+', '-', '*', '/')
    )
  )
FROM pg_catalog.pg_operator o
WHERE wanted.kind = 'operator' AND o.oid = wanted.oid AND (
  SELECT true FROM pg_catalog.pg_depend
  WHERE classid = 'pg_catalog.pg_operator'::regclass AND objid = o.oid AND deptype = 'e' LIMIT 1
) IS NULL
