-- name: family
-- The relation and all its descendants.
ARRAY(
  WITH RECURSIVE family (oid) AS (
    SELECT wanted.oid
    UNION
    SELECT pg_catalog.unnest(ARRAY(SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = family.oid))
    FROM family
    -- Where one table has most of the partitions, PostgreSQL would scan them all for each leaf's children.
    WHERE (SELECT relhassubclass FROM pg_catalog.pg_class WHERE oid = family.oid)
  )
  SELECT oid FROM family ORDER BY 1
)

-- name: version
(
  SELECT pg_catalog.hashtextextended(pg_catalog.concat(
    c.relnamespace::regnamespace, c.relrowsecurity,
    ARRAY(SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid ORDER BY rulename),
    ARRAY(SELECT xmin FROM pg_catalog.pg_policy WHERE polrelid = c.oid ORDER BY polname),
    ARRAY(
      SELECT (SELECT oid || ' ' || xmin FROM pg_catalog.pg_type WHERE oid = atttypid)
      FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384 ORDER BY attnum
    ),
    ARRAY(
      SELECT pg_catalog.concat(
        member,
        ARRAY(SELECT xmin FROM pg_catalog.pg_trigger WHERE tgrelid = member ORDER BY tgname),
        ARRAY(SELECT xmin FROM pg_catalog.pg_constraint WHERE conrelid = member ORDER BY contypid, conname),
        ARRAY(SELECT xmin FROM pg_catalog.pg_attrdef WHERE adrelid = member ORDER BY adnum)
      )
      FROM pg_catalog.unnest({family}) AS member
    )
  ), 0)::text
  FROM pg_catalog.pg_class c WHERE c.oid = wanted.oid
)

-- name: fact
-- What a change to a relation sets off: expressions, rules and triggers, and changes to other relations.
SELECT
  c.relnamespace,
  c.relname::text,
  pg_catalog.array_to_string(ARRAY(
    SELECT adbin::text FROM pg_catalog.pg_attrdef WHERE makes_rows AND adrelid = ANY (family)
    UNION SELECT conbin::text FROM pg_catalog.pg_constraint WHERE makes_rows AND conrelid = ANY (family)
    UNION SELECT typdefaultbin::text FROM pg_catalog.pg_type WHERE makes_rows AND oid = ANY (column_types)
    UNION SELECT polqual::text FROM pg_catalog.pg_policy WHERE c.relrowsecurity AND polrelid = c.oid
    UNION SELECT polwithcheck::text FROM pg_catalog.pg_policy WHERE c.relrowsecurity AND polrelid = c.oid
    UNION SELECT pg_catalog.concat_ws(' ', ev_qual, ev_action) FROM pg_catalog.pg_rewrite
      WHERE ev_class = c.oid AND ev_type IN ('1', event.rule_type)
    UNION SELECT tgqual::text FROM pg_catalog.pg_trigger
      WHERE tgrelid = ANY (family) AND tgtype & trigger_bits <> 0 AND tgenabled <> 'D'
  ), ' '),
  ARRAY(
    SELECT 'type ' || type FROM pg_catalog.unnest(column_types) AS type WHERE makes_rows
    UNION
    -- Not those that enforce keys. In PostgreSQL 14 a partition's copy of its parent's trigger is internal too.
    SELECT 'function ' || tgfoid FROM pg_catalog.pg_trigger
    WHERE tgrelid = ANY (family) AND tgtype & trigger_bits <> 0 AND tgenabled <> 'D'
      AND (NOT tgisinternal OR tgfoid >= 16384)
    UNION
    -- Foreign keys' actions, found by their triggers, since nothing indexes the keys by what they refer to.
    SELECT
      CASE
        WHEN wanted.kind = 'truncate' THEN 'truncate '
        WHEN tgfoid = '"RI_FKey_cascade_del"'::regproc THEN 'delete '
        ELSE 'update '
      END || tgconstrrelid
    FROM pg_catalog.pg_trigger
    WHERE tgrelid = ANY (family) AND tgconstrrelid <> 0 AND tgisinternal AND CASE wanted.kind
      WHEN 'truncate' THEN tgtype & 8 <> 0
      ELSE tgtype & trigger_bits <> 0 AND tgfoid::regproc::text ~ 'cascade|set'
    END
    UNION
    -- A change to a view is one to a relation under it.
    SELECT wanted.kind || ' ' || under[1]
    FROM pg_catalog.pg_rewrite, pg_catalog.regexp_matches(ev_action::text, ':relid ([0-9]+)', 'g') AS under
    WHERE c.relkind = 'v' AND ev_class = c.oid AND rulename = '_RETURN' AND under[1]::oid NOT IN (0, c.oid)
  ),
  pg_catalog.jsonb_build_object(
    'noun', wanted.kind || ' on',
    'tables', family::int8[],
    'has_foreign_table', EXISTS (SELECT FROM pg_catalog.pg_foreign_table WHERE ftrelid = ANY (family)),
    'has_rules', (SELECT true FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_type = event.rule_type LIMIT 1) IS TRUE
  )
FROM pg_catalog.pg_class c
JOIN (
  VALUES ('insert', 4, '3'::"char"), ('delete', 8, '4'), ('update', 16, '2'), ('truncate', 32, NULL), ('refresh', 0, NULL)
) AS event (kind, trigger_bit, rule_type) ON event.kind = wanted.kind
CROSS JOIN LATERAL (
  SELECT
    {family} AS family,
    ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384) AS column_types,
    event.kind IN ('insert', 'update') AS makes_rows,
    -- A row that an update moves to another partition is deleted and inserted.
    CASE WHEN event.kind = 'update' AND c.relkind = 'p' THEN 4 | 8 | 16 ELSE event.trigger_bit END AS trigger_bits
  OFFSET 0
) AS about
WHERE wanted.kind IN ('insert', 'update', 'delete', 'truncate', 'refresh') AND c.oid = wanted.oid
