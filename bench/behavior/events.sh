# shellcheck shell=bash
# The events that the behavior benchmarks read.

# shellcheck disable=SC2034
STEPS='event = 1, event = 2, event = 3, event = 4'
# shellcheck disable=SC2034
DEFAULTS="SET work_mem = '4MB'; SET jit = on; SET max_parallel_workers_per_gather = 2"

# event_rows COUNT: a query of 90 days in time order, 20 events a user, with new users joining throughout.
# Of ten events, four are of kind 1, two each of kinds 2 and 3, one of kind 4, and one is no step.
event_rows() {
    cat << SQL
SELECT 1 + abs(hashint8(n)::bigint) % least($1 / 20, $1 / 100 + n / 20) AS user_id,
       at, at::date AS day, ('{1,1,1,1,2,2,3,3,4,5}'::integer[])[1 + abs(hashint8(-n * 7) % 10)] AS event
FROM (SELECT n, timestamp '2024-01-01' + n * 90 * 86400 / $1 * interval '1 second' AS at
      FROM (SELECT generate_series(0, $1::bigint - 1) AS n) AS numbers) AS times
SQL
}

# load_events COUNT
load_events() {
    sql -c "CREATE UNLOGGED TABLE events AS $(event_rows "$1")" -c 'VACUUM (FREEZE, ANALYZE) events'
}
