SELECT current_user::text, pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('track_counts')::bool,
       pg_catalog.current_setting('autovacuum')::bool
