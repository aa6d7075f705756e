-- Pairs of columns where the second holds the values of the first, or something made from them.
WITH RECURSIVE columns AS NOT MATERIALIZED (
    SELECT attrelid, attnum, attname, atttypid, attgenerated FROM pg_catalog.pg_attribute
    WHERE attnum > 0 AND NOT attisdropped AND attrelid >= 16384
), inherited AS (
    SELECT i.inhparent, i.inhrelid, a.attname
    FROM pg_catalog.pg_inherits i JOIN columns a ON a.attrelid = i.inhparent
), row_types (relation, type) AS (
    SELECT oid, reltype FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm')
    UNION
    SELECT r.relation, wrappers.outer_type
    FROM row_types r
    JOIN (SELECT oid, typelem FROM pg_catalog.pg_type
          UNION ALL SELECT oid, typbasetype FROM pg_catalog.pg_type
          UNION ALL SELECT c.reltype, a.atttypid FROM pg_catalog.pg_class c JOIN columns a ON a.attrelid = c.oid
                    WHERE c.relkind = 'c') wrappers (outer_type, inner_type) ON wrappers.inner_type = r.type
)
SELECT inhparent, attname, inhrelid, attname, 'is inherited from' FROM inherited
UNION ALL
SELECT inhrelid, attname, inhparent, attname, 'shows the rows of' FROM inherited
UNION ALL
SELECT source.attrelid, source.attname, made.attrelid, made.attname, 'is generated from'
FROM pg_catalog.pg_attrdef f
JOIN columns made ON made.attrelid = f.adrelid AND made.attnum = f.adnum AND made.attgenerated <> ''
JOIN columns source ON source.attrelid = f.adrelid AND f.adbin::text LIKE '%:varattno ' || source.attnum || ' %'
UNION ALL
SELECT target.attrelid, target.attname, twin.attrelid, twin.attname, 'is a foreign key to'
FROM pg_catalog.pg_constraint k
CROSS JOIN pg_catalog.generate_subscripts(k.conkey, 1) place
JOIN columns target ON target.attrelid = k.confrelid AND target.attnum = k.confkey[place]
JOIN columns twin ON twin.attrelid = k.conrelid AND twin.attnum = k.conkey[place]
WHERE k.contype = 'f'
UNION ALL
SELECT part.attrelid, part.attname, whole.attrelid, whole.attname, 'holds whole rows with'
FROM row_types r JOIN columns whole ON whole.atttypid = r.type JOIN columns part ON part.attrelid = r.relation
ORDER BY 1, 2, 3, 4
