-- What a review needs of the catalog. Nothing here takes a lock on a user's table, which rules out
-- pg_relation_size(), pg_get_constraintdef(), pg_get_indexdef() and the like.

-- name: reach
-- The objects with a name in $1 or in a schema in $2, whatever depends on those, and the relations that any of them needs.
WITH RECURSIVE reach (catalog, oid) AS (
  SELECT catalog, oid FROM (
    SELECT tableoid, oid, relname, relnamespace FROM pg_catalog.pg_class
    UNION ALL SELECT tableoid, oid, typname, typnamespace FROM pg_catalog.pg_type
    UNION ALL SELECT tableoid, oid, proname, pronamespace FROM pg_catalog.pg_proc
    UNION ALL SELECT tableoid, oid, stxname, stxnamespace FROM pg_catalog.pg_statistic_ext
  ) AS named (catalog, oid, name, schema)
  WHERE name IN (SELECT pg_catalog.unnest($1::name[]))
    OR schema IN (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = ANY ($2::name[]))
  UNION
  SELECT next.* FROM reach, LATERAL (
    SELECT classid, objid FROM pg_catalog.pg_depend WHERE refclassid = reach.catalog AND refobjid = reach.oid
    UNION ALL
    SELECT refclassid, refobjid FROM pg_catalog.pg_depend
    WHERE classid = reach.catalog AND objid = reach.oid AND refclassid = 'pg_catalog.pg_class'::regclass
  ) AS next
  WHERE reach.oid >= 16384
)
SELECT
  coalesce(pg_catalog.array_agg(oid) FILTER (WHERE catalog = 'pg_catalog.pg_class'::regclass), '{}') AS relations,
  coalesce(pg_catalog.array_agg(oid) FILTER (WHERE catalog = 'pg_catalog.pg_type'::regclass), '{}') AS types,
  coalesce(pg_catalog.array_agg(oid) FILTER (WHERE catalog = 'pg_catalog.pg_proc'::regclass), '{}') AS routines
FROM reach

-- name: settings
SELECT
  current_user::text AS role, pg_catalog.current_setting('search_path') AS path,
  pg_catalog.current_setting('TimeZone') AS time_zone,
  ARRAY(SELECT nspname FROM pg_catalog.pg_namespace) AS schemas,
  ARRAY(SELECT spcname FROM pg_catalog.pg_tablespace) AS tablespaces,
  ARRAY(SELECT rolname FROM pg_catalog.pg_roles WHERE rolname IN (SELECT pg_catalog.unnest($1::name[]))) AS roles

-- name: operator_classes
SELECT amname, opcintype FROM pg_catalog.pg_opclass JOIN pg_catalog.pg_am am ON am.oid = opcmethod WHERE opcdefault

-- name: extensions
SELECT name, installed_version IS NOT NULL AS is_installed FROM pg_catalog.pg_available_extensions WHERE $1

-- name: default_grants
-- The migration may run as any role, so every role's defaults count.
SELECT coalesce(n.nspname, ''), CASE grantee WHEN 0 THEN 'PUBLIC' ELSE 'anon' END
FROM pg_catalog.pg_default_acl
CROSS JOIN pg_catalog.aclexplode(defaclacl)
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = defaclnamespace
WHERE defaclobjtype = 'r' AND (grantee = 0 OR grantee = pg_catalog.to_regrole('anon'))

-- name: casts
SELECT castsource, casttarget, CASE
  WHEN castcontext = 'e' THEN 'explicit' WHEN castmethod = 'b' THEN 'binary' ELSE 'automatic'
END
FROM pg_catalog.pg_cast

-- name: types
-- A table's row type is left out unless something uses it.
SELECT
  t.oid, t.typarray, n.nspname, t.typname, t.typcategory::text, t.typrelid, t.typbasetype, t.typnotnull,
  pg_catalog.format_type(t.typbasetype, t.typtypmod) AS base_text,
  CASE WHEN t.typdefaultbin IS NOT NULL THEN ARRAY(
    SELECT proname FROM pg_catalog.regexp_matches(t.typdefaultbin::text, ':funcid ([0-9]+)', 'g') AS found
    JOIN pg_catalog.pg_proc p ON p.oid = found[1]::oid
  ) END AS default_calls,
  (
    SELECT pg_catalog.json_object_agg(conname, convalidated) FROM pg_catalog.pg_constraint
    WHERE contypid = t.oid AND contype = 'c'
  ) AS checks,
  ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = t.oid) AS labels
FROM pg_catalog.pg_type t
JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_type element WHERE element.oid = t.typelem AND element.typarray = t.oid)
  AND (t.typrelid = 0 OR EXISTS (
    SELECT FROM pg_catalog.pg_depend
    WHERE refclassid = 'pg_catalog.pg_type'::regclass AND refobjid IN (t.oid, t.typarray) AND deptype = 'n'
  ))

-- name: routines
-- Those in $1 or in a domain's default, and with $2 all that users have written, with their bodies.
SELECT
  p.oid, n.nspname, p.proname, p.proargtypes::oid[] AS arguments, l.lanname,
  CASE p.provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END AS volatility,
  CASE WHEN is_wanted THEN p.prosrc ELSE '' END AS body
FROM pg_catalog.pg_proc p
JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
JOIN pg_catalog.pg_language l ON l.oid = p.prolang
CROSS JOIN LATERAL (
  SELECT $2 AND p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal') AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e'
  )
) AS wanted (is_wanted)
WHERE p.oid IN (SELECT pg_catalog.unnest($1::oid[])) OR is_wanted OR p.oid IN (
  SELECT found[1]::oid FROM pg_catalog.pg_type, pg_catalog.regexp_matches(typdefaultbin::text, ':funcid ([0-9]+)', 'g') AS found
)

-- name: relations
SELECT
  c.oid, n.nspname, c.relname, c.relkind::text, c.relpersistence = 'u' AS is_unlogged, c.relispopulated,
  c.relrowsecurity, c.reloftype <> 0 AS is_typed, pg_catalog.pg_table_is_visible(c.oid) AS is_visible,
  -- The second count is fresher for a table that has filled since it was last analysed.
  CASE WHEN c.reltuples > 0 THEN c.reltuples::int8
    ELSE coalesce(nullif(pg_catalog.pg_stat_get_live_tuples(c.oid), 0), nullif(c.reltuples::int8, -1))
  END AS rows,
  greatest(c.relpages, 0) * pg_catalog.current_setting('block_size')::int8 AS bytes,
  (SELECT amname FROM pg_catalog.pg_am WHERE oid = c.relam) AS access_method,
  (
    SELECT spcname FROM pg_catalog.pg_tablespace s, pg_catalog.pg_database d
    WHERE d.datname = pg_catalog.current_database() AND s.oid = coalesce(nullif(c.reltablespace, 0), d.dattablespace)
  ) AS tablespace,
  ARRAY(SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS parents,
  -- Given no table, this opens none.
  pg_catalog.pg_get_expr(c.relpartbound, 0) AS bound,
  (SELECT partattrs::int2[] FROM pg_catalog.pg_partitioned_table WHERE partrelid = c.oid) AS partition_key,
  ARRAY(
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE 'anon' END FROM pg_catalog.aclexplode(c.relacl)
    WHERE grantee = 0 OR grantee = pg_catalog.to_regrole('anon')
  ) AS open_to,
  (
    SELECT pg_catalog.json_agg(pg_catalog.json_build_array(
      attnum, attname, atttypid::int8, CASE WHEN atttypmod >= 0 THEN pg_catalog.format_type(atttypid, atttypmod) END,
      attnotnull, attislocal, CASE WHEN attidentity <> '' THEN 'i' ELSE attgenerated END,
      CASE WHEN attcollation NOT IN (0, 100) THEN (SELECT collname FROM pg_catalog.pg_collation WHERE oid = attcollation) END
    ) ORDER BY attnum)
    FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  ) AS columns
FROM pg_catalog.unnest($1::oid[]) AS wanted (oid)
JOIN pg_catalog.pg_class c USING (oid)
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c') AND c.relpersistence <> 't'
ORDER BY c.oid

-- name: statistics
-- Of the columns named in $2; with $3 also of partition keys, and with their values.
-- PostgreSQL shows those that this role may read.
SELECT a.attrelid, a.attname, s.*
FROM pg_catalog.unnest($1::oid[]) AS wanted (oid)
JOIN pg_catalog.pg_class c USING (oid)
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND (
  a.attname IN (SELECT pg_catalog.unnest($2::name[]))
  OR a.attname IN (
    SELECT attname FROM pg_catalog.pg_partitioned_table, pg_catalog.pg_attribute
    WHERE $3 AND partrelid = ANY ($1) AND attrelid = partrelid AND attnum = partattrs[0]
  )
)
CROSS JOIN LATERAL (
  SELECT null_frac, n_distinct,
    coalesce((SELECT pg_catalog.max(pg_catalog.length(pg_catalog.rtrim(value))) FROM pg_catalog.unnest(seen) AS value), 0),
    ARRAY(SELECT value FROM pg_catalog.unnest(seen) AS value WHERE pg_catalog.length(value) < 100)
  FROM (
    SELECT null_frac, n_distinct, CASE WHEN $3 THEN most_common_vals::text::text[] || histogram_bounds::text::text[] END
    FROM pg_catalog.pg_stats
    WHERE schemaname = n.nspname AND tablename = c.relname AND attname = a.attname AND NOT inherited
    OFFSET 0
  ) AS stats (null_frac, n_distinct, seen)
) AS s
WHERE c.relkind IN ('r', 'm') AND c.reltuples > 0

-- name: parts
-- An index that backs a constraint comes once, under the constraint's kind.
SELECT part.* FROM pg_catalog.unnest($1::oid[]) AS wanted (relation), LATERAL (
  SELECT
    'pg_class' AS catalog, i.indexrelid AS oid, relation, x.relname::text AS name, coalesce(k.contype::text, 'index') AS kind,
    (i.indkey::int2[])[:i.indnkeyatts - 1] AS keys,
    i.indkey::int2[] || ARRAY(
      SELECT refobjsubid::int2 FROM pg_catalog.pg_depend
      WHERE classid = x.tableoid AND objid = x.oid AND refclassid = x.tableoid AND refobjid = relation
    ) AS columns,
    (SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = x.oid) AS parent,
    pg_catalog.json_build_object(
      'is_valid', i.indisvalid, 'is_unique', i.indisunique, 'is_plain', i.indexprs IS NULL AND i.indpred IS NULL
    ) AS details
  FROM pg_catalog.pg_index i
  JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
  LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = relation AND k.conindid = x.oid AND k.contype IN ('p', 'u', 'x')
  WHERE i.indrelid = relation
  UNION ALL
  SELECT 'pg_constraint', k.oid, relation, conname, contype::text, conkey, conkey, conparentid, pg_catalog.json_build_object(
    'is_valid', convalidated, 'is_inheritable', contype = 'f' OR NOT connoinherit, 'is_inherited', coninhcount > 0,
    'is_deferred', condeferred, 'target', confrelid::int8, 'tree', CASE WHEN conbin::text LIKE '%:nulltesttype 1%' THEN conbin::text END
  )
  FROM pg_catalog.pg_constraint k
  WHERE conrelid = relation AND contype IN ('c', 'f', 'n')
    -- A key to a partitioned table has a further row for each partition.
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint whole WHERE whole.oid = k.conparentid AND whole.conrelid = relation)
  UNION ALL
  SELECT 'pg_trigger', oid, relation, tgname, 'trigger', NULL, NULL, tgparentid, pg_catalog.json_build_object(
    'is_inheritable', tgtype & 1 = 1, 'function', tgfoid::int8, 'arguments', pg_catalog.encode(tgargs, 'hex')
  )
  FROM pg_catalog.pg_trigger WHERE tgrelid = relation AND (NOT tgisinternal OR (tgparentid <> 0 AND tgconstraint = 0))
  UNION ALL
  SELECT 'pg_policy', oid, relation, polname, 'policy', NULL, NULL, NULL, '{}'
  FROM pg_catalog.pg_policy WHERE polrelid = relation
  UNION ALL
  SELECT 'pg_rewrite', oid, relation, rulename, 'rule', NULL, NULL, NULL, '{}'
  FROM pg_catalog.pg_rewrite WHERE ev_class = relation
  UNION ALL
  SELECT 'pg_statistic_ext', oid, relation, stxname, 'statistics', NULL, stxkeys::int2[], NULL, '{}'
  FROM pg_catalog.pg_statistic_ext WHERE stxrelid = relation
  UNION ALL
  SELECT 'pg_attrdef', oid, relation, '', 'default', ARRAY[adnum], ARRAY[adnum], NULL, '{}'
  FROM pg_catalog.pg_attrdef WHERE adrelid = relation
) AS part

-- name: dependencies
-- What needs the relations $1, the types $2 and the routines $3; and which column owns each sequence.
SELECT
  (SELECT relname FROM pg_catalog.pg_class WHERE oid = d.classid) AS catalog, d.objid, d.objsubid,
  needed.catalog AS needed_catalog, d.refobjid, d.refobjsubid, d.deptype::text
FROM (
  SELECT 'pg_class', 'pg_catalog.pg_class'::regclass, pg_catalog.unnest($1::oid[])
  UNION ALL SELECT 'pg_type', 'pg_catalog.pg_type'::regclass, pg_catalog.unnest($2::oid[])
  UNION ALL SELECT 'pg_proc', 'pg_catalog.pg_proc'::regclass, pg_catalog.unnest($3::oid[])
) AS needed (catalog, class, oid)
JOIN pg_catalog.pg_depend d ON d.refclassid = needed.class AND d.refobjid = needed.oid
WHERE needed.oid >= 16384 AND (
  d.deptype = 'n'
  OR (d.refobjsubid > 0 AND d.classid IN ('pg_catalog.pg_class'::regclass, 'pg_catalog.pg_attrdef'::regclass))
  OR (d.deptype = 'a' AND d.classid = 'pg_catalog.pg_class'::regclass AND d.objsubid > 0)
)
