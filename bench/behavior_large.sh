#!/usr/bin/env bash
# 100 million events at default settings, without the index and with it, once each,
# with the most memory that any process used.
# Needs Linux and about 20 GB of temporary space.  EVENTS sets the size.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"
# shellcheck source=bench/behavior/events.sh
. "$ROOT/bench/behavior/events.sh"

EVENTS=${EVENTS:-100000000}

# Samples the private memory of the server's processes for as long as the file exists.
peak_mb() {
    local postmaster

    postmaster=$(head -n 1 "$PGHOST/postmaster.pid")
    while [ -f "$1" ]; do
        sed 's|[0-9]\+|/proc/&/status|g' "/proc/$postmaster/task/$postmaster/children" |
            xargs grep -sh '^RssAnon:' || true
        sleep 0.05
    done | awk '$2 > most { most = $2 } END { printf "%.0f", most / 1024 }'
}

# measure JOB QUERY: leaves the query's result in $SCRATCH/result.
measure() {
    local ms

    touch "$SCRATCH/running"
    peak_mb "$SCRATCH/running" > "$SCRATCH/peak" &
    ms=$(time_ms "$2" "$DEFAULTS"$';\n\\o '"$SCRATCH/result"$'\n')
    rm "$SCRATCH/running"
    wait $!
    echo "$(report "$1" "$ms")   peak $(cat "$SCRATCH/peak") MB a process"
}

# The index needs a logged table, but the load can skip the WAL.
bench_cluster "shared_buffers = 128MB" "wal_level = minimal" "max_wal_senders = 0"
sql -c "CREATE TABLE events AS $(event_rows "$EVENTS")" -c 'VACUUM ANALYZE events'
cluster_stop bench
cluster_start bench "wal_level = replica"
PGDATABASE=bench

measure "bare scan of $EVENTS events" "SELECT count(event) FROM events"
measure "funnel" "SELECT (funnel('7 days', user_id, at, $STEPS))[4] FROM events"
finishers=$(cat "$SCRATCH/result")
measure "cohort_retention" "SELECT cohort_retention(user_id, day, 'week', 12) FROM events"
cohorts=$(cat "$SCRATCH/result")

# Eight smaller funnels are each split differently, and must add up to the same.
same "funnel" "$finishers" "$(sql -c "SELECT (funnel_sum(counts))[4] FROM (
    SELECT funnel('7 days', user_id, at, $STEPS) AS counts FROM events GROUP BY user_id % 2 = 0, user_id % 4 < 2,
    user_id % 8 < 4) AS parts")"

measure "CREATE INDEX" "SET maintenance_work_mem = '64MB';
    CREATE INDEX ON events USING behavior (user_id, at) INCLUDE (day, event)"
sql -c "SELECT format('    %s, from %s of events', pg_size_pretty(pg_indexes_size('events')), pg_size_pretty(pg_table_size('events')))"
measure "funnel with the index" "SELECT (funnel('7 days', user_id, at, $STEPS))[4] FROM events"
same "funnel with the index" "$(cat "$SCRATCH/result")" "$finishers"
measure "cohort_retention with the index" "SELECT cohort_retention(user_id, day, 'week', 12) FROM events"
same "cohort_retention with the index" "$(cat "$SCRATCH/result")" "$cohorts"
