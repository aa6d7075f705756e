-- name: query
-- For each of the names with schemas $1 and names $2: a version of the relation and of all under it if it is a view,
-- and the facts about them unless that version is the one in $3. Only printing a view's definition takes a lock.
SELECT
  found.version,
  CASE WHEN found.version IS DISTINCT FROM wanted.version THEN ARRAY(
    SELECT ({facts}) FROM pg_catalog.unnest(found.oids) AS member (oid)
  ) END AS tables
FROM ROWS FROM (
  -- The sub-selects hide the arrays' lengths, so that PostgreSQL plans this once and not at every call.
  pg_catalog.unnest((SELECT $1::name[])), pg_catalog.unnest((SELECT $2::name[])), pg_catalog.unnest((SELECT $3::text[]))
) WITH ORDINALITY AS wanted (schema, name, version, number)
CROSS JOIN LATERAL (
  WITH RECURSIVE reached (oid) AS (
    SELECT CASE wanted.schema
      WHEN '' THEN pg_catalog.to_regclass(pg_catalog.quote_ident(wanted.name))::oid
      ELSE (
        SELECT oid FROM pg_catalog.pg_class
        WHERE relname = wanted.name AND relnamespace = pg_catalog.to_regnamespace(pg_catalog.quote_ident(wanted.schema))
      )
    END
    UNION
    SELECT pg_catalog.unnest(ARRAY(
      SELECT refobjid FROM pg_catalog.pg_depend
      WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND refclassid = 'pg_catalog.pg_class'::regclass
        AND objid = (SELECT oid FROM pg_catalog.pg_rewrite WHERE ev_class = reached.oid AND rulename = '_RETURN')
    ))
    FROM reached
    WHERE reached.oid >= 16384 AND (SELECT relkind FROM pg_catalog.pg_class WHERE oid = reached.oid) = 'v'
  )
  SELECT
    pg_catalog.array_agg(oid) FILTER (WHERE oid IS NOT NULL) AS oids,
    pg_catalog.md5(pg_catalog.array_agg(({version}) ORDER BY oid)::text) AS version
  FROM reached
) AS found
ORDER BY wanted.number

-- name: version
SELECT pg_catalog.concat_ws(
  ' ', c.oid, c.xmin, c.reltuples, c.relpages, pg_catalog.pg_table_is_visible(c.oid),
  pg_catalog.has_table_privilege(c.oid, 'SELECT'),
  ARRAY(SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0),
  ARRAY(SELECT xmin FROM pg_catalog.pg_index WHERE indrelid = c.oid),
  ARRAY(SELECT xmin FROM pg_catalog.pg_constraint WHERE conrelid = c.oid),
  ARRAY(SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid),
  -- Before PostgreSQL 15, reading these would wait for the statistics collector.
  CASE WHEN pg_catalog.current_setting('server_version_num')::int >= 150000 THEN
    pg_catalog.pg_stat_get_analyze_count(c.oid) + pg_catalog.pg_stat_get_autoanalyze_count(c.oid)
  END,
  {is_stale}
)
FROM pg_catalog.pg_class c WHERE c.oid = reached.oid

-- name: is_stale
-- So much has changed since ANALYZE that a column may have repeats which it did not see. Rows that were loaded
-- just before it are often counted after it, and then the count is exactly the table's size.
CASE WHEN pg_catalog.current_setting('server_version_num')::int >= 150000 THEN
  nullif(pg_catalog.pg_stat_get_mod_since_analyze(c.oid), c.reltuples::int8) > c.reltuples / 50
END

-- name: facts
WITH RECURSIVE family (oid) AS (
  SELECT member.oid
  UNION ALL
  SELECT pg_catalog.unnest(ARRAY(SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = family.oid)) FROM family
), largest AS MATERIALIZED (
  SELECT c.* FROM family, LATERAL (
    SELECT oid, relname, relnamespace, reltuples FROM pg_catalog.pg_class WHERE oid = family.oid AND relkind <> 'p' OFFSET 0
  ) AS c
  ORDER BY reltuples DESC
)
SELECT pg_catalog.json_build_object(
  'oid', c.oid::int8,
  'schema', n.nspname,
  'name', c.relname,
  'relkind', c.relkind,
  'on_search_path', pg_catalog.pg_table_is_visible(c.oid),
  'internal', c.oid < 16384,
  'is_readable', pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
  'rows', (SELECT pg_catalog.sum(reltuples::int8) FROM largest WHERE reltuples > 0),
  'definition', CASE WHEN c.relkind = 'v' AND c.oid >= 16384 THEN pg_catalog.pg_get_viewdef(c.oid) END,
  'columns', ARRAY(
    SELECT pg_catalog.json_build_array(
      attnum, attname,
      (
        SELECT CASE typtype WHEN 'd' THEN pg_catalog.format_type(typbasetype, NULL) ELSE pg_catalog.format_type(oid, NULL) END
        FROM pg_catalog.pg_type WHERE oid = atttypid
      ),
      attnotnull
    )
    FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
  ),
  -- A parent's keys do not hold for the rows of tables that inherit from it.
  'unique_keys', ARRAY(
    SELECT pg_catalog.json_build_array(indisprimary, (indkey::int2[])[0:indnkeyatts - 1])
    FROM pg_catalog.pg_index
    WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
      AND (c.relkind = 'p' OR (SELECT pg_catalog.count(*) FROM family) = 1)
  ),
  'references', ARRAY({references}),
  'checks', ARRAY(SELECT conbin::text FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'c'),
  -- A view's columns are traced through its definition. A materialized one is taken for a table.
  'inputs', ARRAY(
    SELECT pg_catalog.json_build_array(
      (SELECT relname FROM pg_catalog.pg_class WHERE oid = refobjid),
      (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = refobjid AND attnum = refobjsubid)
    )
    FROM pg_catalog.pg_depend
    WHERE c.relkind = 'm' AND classid = 'pg_catalog.pg_rewrite'::regclass AND refobjsubid > 0
      AND objid = (SELECT oid FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN')
  ),
  'is_stale', {is_stale},
  'neighbours', ARRAY({neighbours}),
  'statistics', ARRAY({statistics})
)
FROM pg_catalog.pg_class c
CROSS JOIN LATERAL (SELECT oid, nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace OFFSET 0) AS n
WHERE c.oid = member.oid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')

-- name: references
-- A partitioned table has the keys of its partitions too.
SELECT DISTINCT pg_catalog.jsonb_build_object(
  'target', confrelid::int8,
  'name', (SELECT relname FROM pg_catalog.pg_class WHERE oid = confrelid),
  'pairs', ARRAY(
    SELECT pg_catalog.jsonb_build_array(
      (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.conrelid AND attnum = pair.ours),
      (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.confrelid AND attnum = pair.theirs),
      EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = k.confrelid AND contype = 'f' AND pair.theirs = ANY (conkey))
    )
    FROM ROWS FROM (pg_catalog.unnest(conkey), pg_catalog.unnest(confkey)) AS pair (ours, theirs)
  )
)
FROM pg_catalog.pg_constraint k
WHERE contype = 'f' AND conparentid = 0
  AND conrelid = ANY (c.oid || ARRAY(SELECT oid FROM largest WHERE c.relkind = 'p' LIMIT 20))

-- name: neighbours
-- The relations beside it that a column such as customer_id may be named after.
SELECT relname FROM pg_catalog.pg_class
WHERE relnamespace = c.relnamespace AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relname = ANY (ARRAY(
  SELECT (prefix || spelling)::name
  FROM (
    SELECT pg_catalog.regexp_replace(attname, '_?(id|key)$', '', 'i') FROM pg_catalog.pg_attribute
    WHERE attrelid = c.oid AND attnum > 0 AND attname ~* '.(id|key)$'
  ) AS named (stem),
  pg_catalog.unnest(ARRAY[stem, stem || 's', stem || 'es', pg_catalog.left(stem, -1) || 'ies']) AS spelling,
  pg_catalog.unnest(ARRAY['', 'dim_', pg_catalog.split_part(c.relname, '_', 1) || '_']) AS prefix
))

-- name: statistics
-- pg_stats hides columns that the role may not read, and tables under row security. Autovacuum does not analyse a
-- partitioned table, so its largest partition may stand in.
SELECT DISTINCT ON (attname) pg_catalog.json_build_object(
  'column', attname,
  'null_share', null_frac,
  'distinct', n_distinct,
  'top_share', coalesce(most_common_freqs[1], 0),
  'is_partial', sampled.oid <> c.oid OR (NOT inherited AND (SELECT pg_catalog.count(*) FROM family) > 1),
  'values', CASE
    WHEN t.oid IN ('date'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype) THEN
      pg_catalog.json_build_array(pg_catalog.array_to_json(most_common_vals), pg_catalog.array_to_json(histogram_bounds))
    WHEN t.typcategory = 'S' AND avg_width <= 64 THEN
      pg_catalog.json_build_array((most_common_vals::text::text[])[:100], (histogram_bounds::text::text[])[:101])
  END
)
FROM (
  SELECT c.oid, c.relname, c.relnamespace
  UNION ALL
  (SELECT oid, relname, relnamespace FROM largest WHERE c.relkind = 'p' LIMIT 1)
) AS sampled
CROSS JOIN LATERAL (
  SELECT * FROM pg_catalog.pg_stats
  WHERE tablename = sampled.relname
    AND schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = sampled.relnamespace)
  OFFSET 0
) AS s
CROSS JOIN LATERAL (
  SELECT oid, typcategory FROM pg_catalog.pg_type
  WHERE oid = (SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = sampled.oid AND attname = s.attname)
  OFFSET 0
) AS t
ORDER BY attname, sampled.oid <> c.oid, inherited DESC
