-- The sessions that block the one with pid $1 or, where that is not known, application name $2.
SELECT blocker_pid AS pid, b.usename AS role, b.application_name AS application, b.state,
       pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - b.xact_start)::int AS seconds
FROM pg_catalog.pg_stat_activity waiter
CROSS JOIN pg_catalog.unnest(pg_catalog.pg_blocking_pids(waiter.pid)) AS blocker_pid
LEFT JOIN pg_catalog.pg_stat_activity b ON b.pid = blocker_pid
WHERE coalesce(waiter.pid = $1, waiter.application_name = $2) AND waiter.wait_event_type = 'Lock'
GROUP BY 1, 2, 3, 4, b.xact_start
ORDER BY b.xact_start
LIMIT 3
