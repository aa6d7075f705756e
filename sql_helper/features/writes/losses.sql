-- name: relation
-- The roots for `dropped`: relation $2, or its column $3.
SELECT 'pg_catalog.pg_class'::regclass::oid, c.oid, coalesce(a.attnum, 0)::int
FROM pg_catalog.pg_class c
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attname = $3
WHERE c.oid = pg_catalog.to_regclass($2) AND ($3::name IS NULL OR a.attnum > 0)

-- name: commented
-- The same for any other kind of object, which has just been given the comment $2.
SELECT classoid, objoid, objsubid FROM pg_catalog.pg_description WHERE description = $2

-- name: dropped
-- The roots and what goes with them, with CASCADE if $1. An object's own parts, such as a table's indexes, are not named.
WITH RECURSIVE reached (classid, objid, objsubid, is_named) AS (
  SELECT *, true FROM ({roots}) AS roots
  UNION
  SELECT further.* FROM reached, LATERAL (
    SELECT d.classid, d.objid, d.objsubid, d.deptype = 'n'
    FROM pg_catalog.pg_depend d
    WHERE (d.refclassid, d.refobjid) = (reached.classid, reached.objid) AND reached.objsubid IN (0, d.refobjsubid)
      AND (d.deptype <> 'n' OR $1)
    UNION ALL
    -- A part takes its owner with it, as a view's rule does the view.
    SELECT d.refclassid, d.refobjid, d.refobjsubid, true
    FROM pg_catalog.pg_depend d
    WHERE (d.classid, d.objid, d.objsubid) = (reached.classid, reached.objid, reached.objsubid)
      AND d.deptype = 'i' AND reached.is_named
  ) AS further
), object AS (
  SELECT classid, objid, objsubid, pg_catalog.bool_and(is_named) AS is_named FROM reached GROUP BY 1, 2, 3
)
SELECT named.type, named.identity, CASE WHEN c.relkind IN ('r', 'p', 'm') THEN c.oid END, {is_new}
FROM object
LEFT JOIN pg_catalog.pg_class c ON object.classid = 'pg_catalog.pg_class'::regclass AND c.oid = object.objid
CROSS JOIN LATERAL pg_catalog.pg_identify_object(object.classid, object.objid, object.objsubid) AS named
WHERE CASE
  WHEN object.objsubid > 0 THEN (object.classid, object.objid, 0) NOT IN (SELECT classid, objid, objsubid FROM object)
  -- A partition counts towards its parent's size.
  WHEN c.relkind IN ('r', 'p', 'm') THEN object.is_named OR NOT c.relispartition
  ELSE object.is_named
END AND (c.relpersistence = 't') IS NOT TRUE
  -- An older table may have been attached to a new one.
  AND (c.relhassubclass OR NOT {is_new})
ORDER BY (c.relkind IN ('r', 'p', 'm')) IS NOT TRUE, named.identity

-- name: table
-- Relation $1, unless it holds only what this transaction made. Also the type of its column $2, and the type that is written $3.
SELECT
  c.oid,
  (pg_catalog.pg_identify_object(object.classid, c.oid, 0)).identity,
  {is_new} AS is_new,
  a.attname IS NOT NULL AS has_column,
  pg_catalog.format_type(coalesce(domain.typbasetype, a.atttypid), NULL) AS old_base,
  pg_catalog.format_type(coalesce(domain.typbasetype, a.atttypid), coalesce(domain.typtypmod, a.atttypmod)) AS old_type,
  pg_catalog.format_type(pg_catalog.to_regtype($3), NULL) AS new_base
FROM pg_catalog.pg_class c
CROSS JOIN LATERAL (SELECT 'pg_catalog.pg_class'::regclass::oid, c.oid) AS object (classid, objid)
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attname = $2
LEFT JOIN pg_catalog.pg_type domain ON domain.oid = a.atttypid AND domain.typtype = 'd'
WHERE c.oid = pg_catalog.to_regclass($1) AND (c.relkind IN ('v', 'f') OR c.relhassubclass OR (c.relpersistence <> 't' AND NOT {is_new}))

-- name: cascades
-- The tables that lose rows along with table $1.
WITH RECURSIVE emptied (oid) AS (
  SELECT $1::oid
  UNION
  SELECT conrelid FROM emptied JOIN pg_catalog.pg_constraint ON confrelid = emptied.oid WHERE confdeltype = 'c' AND conparentid = 0
)
SELECT objid, (pg_catalog.pg_identify_object(classid, objid, 0)).identity
FROM (SELECT 'pg_catalog.pg_class'::regclass::oid, oid FROM emptied WHERE oid <> $1) AS object (classid, objid)
WHERE NOT {is_new}
ORDER BY 2

-- name: database
SELECT CASE WHEN pg_catalog.has_database_privilege(oid, 'CONNECT') THEN pg_catalog.pg_database_size(oid) END
FROM pg_catalog.pg_database WHERE datname = $1

-- name: sizes
-- Of the tables $1, each with its partitions and children unless $2 says that it is meant alone.
WITH RECURSIVE family (head, is_alone, oid) AS (
  SELECT oid, is_alone, oid
  FROM ROWS FROM (pg_catalog.unnest($1::oid[]), pg_catalog.unnest($2::bool[])) AS wanted (oid, is_alone)
  JOIN pg_catalog.pg_class USING (oid)
  WHERE relkind IN ('r', 'p', 'm')
  UNION
  SELECT head, is_alone, inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = family.oid WHERE NOT is_alone
)
SELECT
  head,
  is_alone,
  CASE WHEN is_alone THEN 'ONLY ' ELSE '' END || head::regclass AS name,
  coalesce(pg_catalog.sum(pg_catalog.pg_total_relation_size(oid)), 0)::int8 AS bytes,
  pg_catalog.sum(greatest(reltuples, pg_catalog.pg_stat_get_live_tuples(oid))) FILTER (WHERE relkind <> 'p')::int8 AS rows,
  pg_catalog.bool_and(relispopulated AND relkind <> 'f') AND pg_catalog.count(*) <= 100
    AND pg_catalog.has_table_privilege(head, 'SELECT') AND NOT pg_catalog.row_security_active(head) AS can_be_counted
FROM family JOIN pg_catalog.pg_class USING (oid)
GROUP BY head, is_alone
ORDER BY bytes DESC, head
