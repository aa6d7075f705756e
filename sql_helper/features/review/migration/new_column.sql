-- Why a new column may need a value in each row, given the functions $1 in its default and the name $2 of its type.
SELECT
  (
    SELECT proname FROM pg_catalog.pg_proc WHERE proname = ANY ($1)
    GROUP BY 1 HAVING pg_catalog.bool_and(provolatile = 'v') LIMIT 1
  ) AS volatile_function,
  EXISTS (
    SELECT FROM pg_catalog.pg_type t
    WHERE typname = $2 AND typtype = 'd'
      AND (typnotnull OR EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE contypid = t.oid))
  ) AS is_checked_domain
