-- name: meanings
pg_catalog.array_remove(ARRAY[
  CASE wanted.schema
    WHEN '' THEN pg_catalog.to_regclass(pg_catalog.quote_ident(wanted.name))::oid
    -- to_regclass() would fail on a schema that is open only to the owner of a function.
    ELSE (SELECT oid FROM pg_catalog.pg_class WHERE relname = wanted.name AND relnamespace = {schema})
  END
], NULL)

-- name: version
-- Not the row's xmin, which every TRUNCATE and GRANT changes.
(
  SELECT pg_catalog.concat(
    relkind, relrowsecurity, relhassubclass,
    ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384 ORDER BY attnum),
    CASE WHEN relkind = 'v' THEN (SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN') END,
    CASE WHEN relrowsecurity THEN ARRAY(SELECT xmin FROM pg_catalog.pg_policy WHERE polrelid = c.oid ORDER BY polname) END
  )
  FROM pg_catalog.pg_class c WHERE oid = wanted.oid
)

-- name: fact
SELECT
  c.relnamespace,
  c.relname::text,
  pg_catalog.array_to_string(ARRAY(
    SELECT ev_action::text FROM pg_catalog.pg_rewrite WHERE c.relkind = 'v' AND ev_class = c.oid AND rulename = '_RETURN'
    UNION ALL
    SELECT polqual::text FROM pg_catalog.pg_policy WHERE c.relrowsecurity AND polrelid = c.oid AND polcmd IN ('r', '*')
  ), ' '),
  CASE WHEN c.relkind = 'f' OR c.relhassubclass THEN ARRAY['foreign ' || c.oid] END || ARRAY(
    -- A literal that is compared with an array, a row or a range is given its type, and so runs the checks inside it.
    SELECT 'type ' || atttypid
    FROM pg_catalog.pg_attribute
    WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384 AND (
      SELECT typcategory IN ('C', 'R') OR (typcategory = 'A' AND (
        SELECT element.typtype NOT IN ('b', 'e') FROM pg_catalog.pg_type element WHERE element.oid = t.typelem
      ) IS NOT FALSE)
      FROM pg_catalog.pg_type t WHERE t.oid = atttypid
    )
  ),
  pg_catalog.jsonb_build_object(
    'noun', CASE c.relkind WHEN 'v' THEN 'view' WHEN 'f' THEN 'foreign table' ELSE 'table' END,
    'row_type', c.reltype::int8,
    'column_types', ARRAY(
      SELECT DISTINCT type::int8
      FROM pg_catalog.pg_attribute,
        pg_catalog.unnest((SELECT ARRAY[oid, typelem, typbasetype] FROM pg_catalog.pg_type WHERE oid = atttypid)) AS type
      WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384 AND type >= 16384
      ORDER BY 1
    )
  )
FROM pg_catalog.pg_class c
WHERE wanted.kind = 'relation' AND c.oid = wanted.oid
