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
SELECT named.type, named.identity, CASE WHEN c.relkind IN ('r', 'p', 'm') THEN c.oid END AS table_oid, {is_new} AS is_new
FROM object
LEFT JOIN pg_catalog.pg_class c ON object.classid = 'pg_catalog.pg_class'::regclass AND c.oid = object.objid
CROSS JOIN LATERAL pg_catalog.pg_identify_object(object.classid, object.objid, object.objsubid) AS named
WHERE CASE
  WHEN object.objsubid > 0 THEN (object.classid, object.objid, 0) NOT IN (SELECT classid, objid, objsubid FROM object)
  -- A partition counts towards its parent's size.
  WHEN c.relkind IN ('r', 'p', 'm') THEN object.is_named OR NOT c.relispartition
  ELSE object.is_named
END AND (c.relpersistence = 't') IS NOT TRUE
ORDER BY (c.relkind IN ('r', 'p', 'm')) IS NOT TRUE, named.identity

-- name: table
-- Relation $1, unless this transaction made it. Also the type of its column $2, and the type that is written $3.
SELECT
  c.oid,
  (pg_catalog.pg_identify_object(object.classid, c.oid, 0)).identity,
  a.attname IS NOT NULL AS has_column,
  pg_catalog.format_type(a.atttypid, NULL) AS old_base,
  pg_catalog.format_type(a.atttypid, a.atttypmod) AS old_type,
  pg_catalog.format_type(pg_catalog.to_regtype($3), NULL) AS new_base
FROM pg_catalog.pg_class c
CROSS JOIN LATERAL (SELECT 'pg_catalog.pg_class'::regclass::oid, c.oid) AS object (classid, objid)
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attname = $2
WHERE c.oid = pg_catalog.to_regclass($1) AND c.relpersistence <> 't' AND NOT {is_new}

-- name: database
SELECT CASE WHEN pg_catalog.has_database_privilege(oid, 'CONNECT') THEN pg_catalog.pg_database_size(oid) END
FROM pg_catalog.pg_database WHERE datname = (pg_catalog.parse_ident($1))[1]

-- name: sizes
-- Of the tables $1, each with its partitions and children.
WITH RECURSIVE family (head, oid) AS (
  SELECT oid, oid FROM pg_catalog.pg_class WHERE oid = ANY ($1::oid[]) AND relkind IN ('r', 'p', 'm')
  UNION
  SELECT head, inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = family.oid
)
SELECT
  head,
  head::regclass::text AS name,
  coalesce(pg_catalog.sum(pg_catalog.pg_total_relation_size(oid)), 0)::int8 AS bytes,
  pg_catalog.sum(greatest(reltuples, pg_catalog.pg_stat_get_live_tuples(oid))) FILTER (WHERE relkind <> 'p')::int8 AS rows,
  pg_catalog.bool_and(relispopulated AND relkind <> 'f') AND pg_catalog.count(*) <= 100
    AND pg_catalog.has_table_privilege(head, 'SELECT') AND NOT pg_catalog.row_security_active(head) AS can_be_counted
FROM family JOIN pg_catalog.pg_class USING (oid)
GROUP BY head
ORDER BY bytes DESC
