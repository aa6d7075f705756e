-- name: query
-- The meanings of some names, whose kinds, schemas and names are $1, $2 and $3, and every object that those lead to.
-- The sub-selects hide the arrays' lengths, so that PostgreSQL plans this once and not at every call.
WITH RECURSIVE named AS MATERIALIZED (
  SELECT wanted.number, wanted.kind, {meanings} AS oids
  FROM ROWS FROM (
    pg_catalog.unnest((SELECT $1::text[])),
    pg_catalog.unnest((SELECT $2::name[])),
    pg_catalog.unnest((SELECT $3::name[]))
  ) WITH ORDINALITY AS wanted (kind, schema, name, number)
),
-- An object is written as its kind, a space and its oid. The first row stands for the statement itself.
reached (object, leads_to, fact, version) AS (
  SELECT
    NULL::text COLLATE "C",
    ARRAY(SELECT kind || ' ' || pg_catalog.unnest(oids) FROM named) COLLATE "C",
    NULL::jsonb,
    NULL::text COLLATE "C"
  UNION
  SELECT
    wanted.object,
    ARRAY(SELECT pg_catalog.unnest(found.leads_to) UNION {objects_in_trees} ORDER BY 1),
    found.fields || pg_catalog.jsonb_build_object(
      'schema', (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = found.namespace),
      'name', found.name
    ),
    {version}
  FROM (
    SELECT DISTINCT target, pg_catalog.split_part(target, ' ', 1), pg_catalog.split_part(target, ' ', 2)::oid
    FROM reached, pg_catalog.unnest(leads_to) AS target
  ) AS wanted (object, kind, oid)
  CROSS JOIN LATERAL ({facts} OFFSET 0) AS found (namespace, name, trees, leads_to, fields)
)
SELECT number, oids, NULL AS object, NULL AS leads_to, NULL AS fact, oids::text AS version FROM named
UNION ALL
SELECT NULL, NULL, object, leads_to, fact, version FROM reached WHERE object IS NOT NULL

-- name: schema
-- The oid of `wanted.schema`. The two special words are those of sql/uses.py.
CASE wanted.schema
  WHEN 'pg_temp' THEN pg_catalog.pg_my_temp_schema()
  WHEN 'pg_user' THEN pg_catalog.to_regnamespace(pg_catalog.quote_ident(current_user))::oid
  ELSE pg_catalog.to_regnamespace(pg_catalog.quote_ident(wanted.schema))::oid
END

-- name: schemas
-- Rows with the oids of the schemas in which a name is looked for.
SELECT {schema} FROM (
  SELECT pg_catalog.unnest(CASE wanted.schema WHEN '' THEN pg_catalog.current_schemas(true) ELSE ARRAY[wanted.schema] END)
) AS wanted (schema)

-- name: objects_in_trees
-- PostgreSQL stores a view, a policy, a default or a check as a tree, whose text has fields such as `:funcid 1573`.
-- Printing one as SQL would lock its tables, and pg_depend leaves out all that is built in.
SELECT reference.kind || ' ' || number[1]
FROM pg_catalog.string_to_table(found.trees, ' :') AS field
CROSS JOIN LATERAL (
  SELECT CASE
    WHEN label IN ('funcid', 'aggfnoid', 'winfnoid', 'tsmhandler') THEN 'function'
    WHEN label IN ('opno', 'opnos') THEN 'operator'
    WHEN label = 'relid' THEN 'relation'
    -- Reading a column makes no new value of its type.
    WHEN label ~* 'typ(e|es|id|eid)$' AND label <> 'vartype' THEN 'type'
  END
  FROM pg_catalog.split_part(field, ' ', 1) AS label
  OFFSET 0
) AS reference (kind)
CROSS JOIN LATERAL pg_catalog.regexp_matches(CASE WHEN reference.kind IS NOT NULL THEN field END, '[0-9]+', 'g') AS number
WHERE number[1]::int8 >= CASE WHEN reference.kind IN ('function', 'relation') THEN 1 ELSE 16384 END
UNION
-- A rule or a function may change rows. Each of its targets is taken to get each of its kinds of change.
-- `commandType` is PostgreSQL's CmdType, and lock mode 3 is ROW EXCLUSIVE, which only a target is given.
SELECT change.kind || ' ' || target[1]
FROM (
  VALUES ('update', ':commandType 2 '), ('update', ':onConflict {'), ('insert', ':commandType 3 '), ('delete', ':commandType 4 ')
) AS change (kind, sign)
CROSS JOIN LATERAL pg_catalog.regexp_matches(
  CASE WHEN pg_catalog.strpos(found.trees, change.sign) > 0 THEN found.trees END,
  ':relid ([0-9]+) (?::inh [a-z]+ )?:relkind . :rellockmode 3', 'g'
) AS target
