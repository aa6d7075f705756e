-- For each of the array types $1 whose elements are parted by commas: the built-in type behind them, or else text.
WITH RECURSIVE element AS (
  SELECT t.typarray AS array_oid, t.oid, t.typname, t.typbasetype, t.typtypmod AS modifier
  FROM pg_catalog.pg_type t
  WHERE t.typarray = ANY ($1::oid[]) AND t.typdelim = ','
  UNION ALL
  SELECT element.array_oid, base.oid, base.typname, base.typbasetype, greatest(element.modifier, base.typtypmod)
  FROM element
  JOIN pg_catalog.pg_type base ON base.oid = element.typbasetype
)
SELECT array_oid, CASE WHEN oid < 16384 THEN typname::text ELSE 'text' END AS name, modifier
FROM element
WHERE typbasetype = 0
