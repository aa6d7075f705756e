-- Whether this transaction made the object `classid`, `objid`. Moving an object to
-- another schema renews some of its rows in pg_depend, but never those of its parts, such as a table's row type.
((
  SELECT pg_catalog.bool_and(CASE
    -- Nothing has finished with an id this high, so a row that we can see is ours. Far higher, it is from before a wraparound.
    WHEN writer.id >= finished.below THEN writer.id < finished.below + 10000
    ELSE pg_catalog.pg_xact_status(writer.id::text::xid8) = 'in progress'
  END)
  FROM pg_catalog.pg_depend d,
    (SELECT pg_catalog.pg_current_xact_id_if_assigned()::text::int8) AS ours (id),
    (SELECT pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())::text::int8) AS finished (below),
    -- xmin has only the low 32 bits. A savepoint's id comes after its transaction's.
    LATERAL (SELECT ours.id + ((d.xmin::text::int8 - ours.id) & 4294967295)) AS writer (id)
  WHERE (d.classid, d.objid) = (object.classid, object.objid)
    OR (d.refclassid, d.refobjid, d.deptype) = (object.classid, object.objid, 'i')
) IS TRUE)
