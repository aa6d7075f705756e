-- What a view reads comes from its stored tree as well: pg_depend leaves out whole rows and all that is built in.
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relkind::text AS kind, c.reltype AS row_type,
       pg_catalog.pg_get_userbyid(c.relowner) AS owner,
       c.relrowsecurity AS has_row_security,
       EXISTS (SELECT FROM pg_catalog.pg_depend d
               WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e') AS of_extension,
       ARRAY(SELECT a.attname FROM pg_catalog.pg_attribute a
             WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum) AS columns,
       ARRAY(SELECT a.attname FROM pg_catalog.pg_attribute a
             WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
               AND pg_catalog.has_column_privilege('public', c.oid, a.attnum, 'SELECT')) AS public_columns,
       ARRAY(SELECT DISTINCT pg_catalog.jsonb_build_array(d.refobjid::int8, a.attname)
             FROM pg_catalog.pg_depend d
             JOIN pg_catalog.pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
             WHERE d.classid = r.tableoid AND d.objid = r.oid AND d.refclassid = c.tableoid
               AND d.refobjid <> c.oid) AS reads_columns,
       ARRAY(SELECT DISTINCT m[2]::oid FROM pg_catalog.regexp_matches(
             r.ev_action::text, ':(funcid|opfuncid|aggfnoid|winfnoid) ([0-9]+)', 'g') m) AS calls,
       ARRAY(SELECT DISTINCT m[1]::oid
             FROM pg_catalog.regexp_matches(r.ev_action::text, ':relid ([0-9]+)', 'g') m
             WHERE m[1]::oid <> c.oid) AS reads,
       ARRAY(SELECT DISTINCT m[1]::oid
             FROM pg_catalog.regexp_matches(r.ev_action::text, ':varattno 0 :vartype ([0-9]+)', 'g') m) AS whole_rows,
       ARRAY(SELECT DISTINCT pg_catalog.jsonb_build_array(sn.nspname, s.relname)
             FROM pg_catalog.pg_attrdef f
             JOIN pg_catalog.pg_depend d ON d.classid = f.tableoid AND d.objid = f.oid AND d.refclassid = c.tableoid
             JOIN pg_catalog.pg_class s ON s.oid = d.refobjid AND s.relkind = 'S'
             JOIN pg_catalog.pg_namespace sn ON sn.oid = s.relnamespace
             WHERE f.adrelid = c.oid) AS sequences
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_catalog.pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1'
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm')
  AND (n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'sql_helper')
       OR n.nspname = 'pg_catalog'
          AND c.relname IN ('pg_statistic', 'pg_statistic_ext_data', 'pg_stats', 'pg_stats_ext', 'pg_stats_ext_exprs'))
ORDER BY n.nspname, c.relname
