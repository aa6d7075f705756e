-- name: meanings
-- This is no object, so any oid will do.
ARRAY(SELECT 1::oid WHERE pg_catalog.current_setting('standard_conforming_strings') = 'off')

-- name: version
''

-- name: fact
SELECT NULL::oid, 'in a plain string', NULL::text, NULL::text[], pg_catalog.jsonb_build_object('noun', 'a backslash')
WHERE wanted.kind = 'backslash'
