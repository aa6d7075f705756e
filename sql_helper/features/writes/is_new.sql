-- Whether this transaction made the object `classid`, `objid`. Moving one to another schema renews some of these
-- rows, but never those of its parts, such as a table's row type.
(
  SELECT pg_catalog.bool_and(d.xmin = pg_catalog.pg_current_xact_id_if_assigned()::xid)
  FROM pg_catalog.pg_depend d
  WHERE (d.classid, d.objid) = (object.classid, object.objid)
    OR (d.refclassid, d.refobjid, d.deptype) = (object.classid, object.objid, 'i')
) IS TRUE
