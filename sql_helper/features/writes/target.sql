-- What previews, undo and batches need to know of the tables that are named in $1.
-- It is sent with every write, so each part is found by an index, and the array's length is hidden from the planner.
SELECT
  wanted.name,
  c.oid,
  c.relnamespace::regnamespace::text || '.' || pg_catalog.quote_ident(c.relname) AS qualified_name,
  c.relname::text AS bare_name,
  c.relkind::text AS kind,
  c.relkind = 'r' AND c.relhassubclass AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid) AS has_children,
  pg_catalog.row_security_active(c.oid) AS has_row_security,
  pg_catalog.has_table_privilege(c.oid, 'SELECT') AS may_select,
  pg_catalog.has_table_privilege(c.oid, 'DELETE') AS may_delete,
  EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate) AS has_deferrable_key,
  ARRAY(
    SELECT verb FROM pg_catalog.pg_trigger, (VALUES ('insert', 4), ('delete', 8)) AS events (verb, flag)
    WHERE c.relhastriggers AND tgrelid = c.oid AND NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & flag <> 0
  ) AS verbs_with_triggers,
  ARRAY(
    SELECT verb FROM pg_catalog.pg_rewrite, (VALUES ('insert', '3'), ('delete', '4')) AS events (verb, code)
    WHERE c.relhasrules AND ev_class = c.oid AND ev_enabled IN ('O', 'A') AND ev_type::text = code
  ) AS verbs_with_rules,
  ARRAY(
    SELECT pg_catalog.json_build_array(
      attname, pg_catalog.format_type(atttypid, atttypmod),
      (SELECT typcategory FROM pg_catalog.pg_type WHERE oid = atttypid),
      attlen < 0, attgenerated <> '', attidentity = 'a',
      pg_catalog.has_column_privilege(c.oid, attnum, 'SELECT'),
      pg_catalog.has_column_privilege(c.oid, attnum, 'INSERT'),
      pg_catalog.has_column_privilege(c.oid, attnum, 'UPDATE')
    )
    FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
  ) AS columns,
  ARRAY(
    SELECT pg_catalog.json_build_array(
      (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum = indkey[place]),
      (SELECT opcnamespace::regnamespace FROM pg_catalog.pg_opclass WHERE oid = indclass[place])
    )
    FROM pg_catalog.pg_index, pg_catalog.generate_series(0, indnkeyatts - 1) AS place
    -- A key WITHOUT OVERLAPS has no order.
    WHERE indrelid = c.oid AND indisprimary AND indisvalid AND NOT indisexclusion
    ORDER BY place
  ) AS key
FROM (SELECT pg_catalog.unnest(names) FROM (SELECT $1::text[] OFFSET 0) AS given (names)) AS wanted (name)
CROSS JOIN LATERAL (SELECT * FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass(wanted.name) OFFSET 0) AS c
