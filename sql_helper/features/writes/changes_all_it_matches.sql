-- Whether a write to {table} changes every row that a query of it would find.
NOT EXISTS (
  -- Under a policy for one command, a query may see rows that the write cannot change.
  SELECT FROM pg_catalog.pg_policy
  WHERE polrelid = pg_catalog.to_regclass({table}) AND polcmd <> '*' AND pg_catalog.row_security_active(polrelid)
  UNION ALL
  -- A BEFORE or INSTEAD OF trigger skips a row by returning NULL.
  SELECT FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc ON pg_proc.oid = tgfoid
  WHERE tgrelid = pg_catalog.to_regclass({table}) AND tgtype & 1 <> 0 AND tgtype & (2 | 64) <> 0 AND tgenabled <> 'D'
    AND prosrc ~* 'return[[:space:]]+(null|none|case)|skip|suppress_redundant'
)
