-- All that describe_tables says of relation $1 beyond what a snapshot holds. $2 is it and its descendants.
SELECT pg_catalog.json_build_object(
  'size', (
    SELECT pg_catalog.pg_size_pretty(nullif(pg_catalog.sum(
      -- Measuring takes a lock, so partitions are estimated.
      CASE WHEN pg_catalog.cardinality($2::oid[]) > 1
        THEN relpages * pg_catalog.current_setting('block_size')::int8 ELSE pg_catalog.pg_total_relation_size(oid)
      END
    ), 0))
    FROM pg_catalog.pg_class WHERE oid = ANY ($2)
  ),
  'pages', (
    SELECT pg_catalog.sum(
      CASE WHEN pg_catalog.cardinality($2::oid[]) > 1
        THEN greatest(relpages, 0) ELSE pg_catalog.pg_relation_size(oid) / pg_catalog.current_setting('block_size')::int
      END
    )::int8
    FROM pg_catalog.pg_class WHERE oid = ANY ($2)
  ),
  'analysed_pages', (SELECT pg_catalog.sum(greatest(relpages, 0)) FROM pg_catalog.pg_class WHERE oid = ANY ($2)),
  'definition', CASE WHEN c.relkind IN ('v', 'm') THEN pg_catalog.pg_get_viewdef(c.oid, true) END,
  'populated', c.relispopulated,
  'partition_key', pg_catalog.pg_get_partkeydef(c.oid),
  'bound', pg_catalog.pg_get_expr(c.relpartbound, c.oid),
  'partitions', ARRAY(
    SELECT pg_catalog.concat_ws(' ', p.oid::regclass, pg_catalog.pg_get_expr(p.relpartbound, 0))
    FROM pg_catalog.pg_inherits i JOIN pg_catalog.pg_class p ON p.oid = i.inhrelid
    WHERE i.inhparent = c.oid ORDER BY p.relname
  ),
  'row_security', CASE WHEN c.relrowsecurity THEN pg_catalog.row_security_active(c.oid) END,
  'policies', ARRAY(
    SELECT pg_catalog.concat(
      pg_catalog.quote_ident(policyname), CASE WHEN permissive <> 'PERMISSIVE' THEN ' AS RESTRICTIVE' END,
      ' FOR ', cmd, ' TO ', pg_catalog.array_to_string(roles, ', '),
      ' USING (' || qual || ')', ' WITH CHECK (' || with_check || ')'
    )
    FROM pg_catalog.pg_policies WHERE schemaname = n.nspname AND tablename = c.relname ORDER BY policyname
  ),
  'checks', ARRAY(
    SELECT pg_catalog.pg_get_constraintdef(oid, true) FROM pg_catalog.pg_constraint
    WHERE conrelid = c.oid AND contype IN ('c', 'x') ORDER BY conname
  ),
  'key_options', ARRAY(
    SELECT pg_catalog.json_build_array(oid::int8, coalesce(pg_catalog.substring(
      pg_catalog.pg_get_constraintdef(oid), $re$\)( (?:MATCH|ON UPDATE|ON DELETE|DEFERRABLE|NOT VALID|NOT ENFORCED).*)$$re$
    ), ''))
    FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND (conrelid = ANY ($2) OR confrelid = c.oid)
  ),
  'indexes', ARRAY(
    SELECT pg_catalog.concat(
      pg_catalog.quote_ident(x.relname), CASE WHEN i.indisunique THEN ' UNIQUE' END, ' ',
      pg_catalog.substring(pg_catalog.pg_get_indexdef(i.indexrelid, 0, true), ' USING (?:btree )?(.*)'),
      CASE WHEN NOT i.indisvalid THEN ' INVALID' END
    )
    FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND NOT i.indisprimary ORDER BY x.relname
  ),
  'triggers', ARRAY(
    SELECT pg_catalog.regexp_replace(pg_catalog.pg_get_triggerdef(oid, true), '^CREATE (CONSTRAINT )?TRIGGER ', '')
      || CASE WHEN tgenabled = 'D' THEN ' (disabled)' ELSE '' END
    FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal ORDER BY tgname
  ),
  'columns', (
    SELECT pg_catalog.json_object_agg(a.attname, pg_catalog.json_build_object(
      'default', pg_catalog.pg_get_expr(d.adbin, d.adrelid, true),
      'identity', a.attidentity,
      'generated', a.attgenerated,
      'base', CASE WHEN t.typtype = 'd' THEN pg_catalog.format_type(t.typbasetype, t.typtypmod) END,
      'rules', CASE WHEN t.typtype = 'd' THEN pg_catalog.concat_ws(' ', CASE WHEN t.typnotnull THEN 'NOT NULL' END, (
        SELECT pg_catalog.string_agg(pg_catalog.pg_get_constraintdef(oid, true), ' ')
        FROM pg_catalog.pg_constraint WHERE contypid = t.oid AND contype = 'c'
      )) END
    ))
    FROM pg_catalog.pg_attribute a
    JOIN pg_catalog.pg_type t ON t.oid = (
      SELECT coalesce(nullif(typelem, 0), oid) FROM pg_catalog.pg_type WHERE oid = a.atttypid
    )
    LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
  )
)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = $1
