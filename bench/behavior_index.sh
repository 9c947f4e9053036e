#!/usr/bin/env bash
# The behavior index on wide events, against a B-tree, against no index, and against ClickHouse if present:
#   npm install --ignore-scripts --prefix build/peers chdb    (or set NODE_PATH)
# Needs about 15 GB of temporary space.  EVENTS sets the size.  PARTS picks from the default below.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"
# shellcheck source=bench/behavior/events.sh
. "$ROOT/bench/behavior/events.sh"
# shellcheck source=bench/behavior/clickhouse.sh
. "$ROOT/bench/behavior/clickhouse.sh"
# shellcheck source=bench/behavior/questions.sh
. "$ROOT/bench/behavior/questions.sh"

EVENTS=${EVENTS:-10000000}
PARTS=${PARTS:-bigint random uuid text copy small changes}

# In byte order, as ClickHouse's codes are.
NAMES="'{browse,cart,checkout,pay,support}'::text[]"
NAMED_STEPS="event = 'browse', event = 'cart', event = 'checkout', event = 'pay'"
# Users that are numbered in sequence are counted without a hash table, so "random" has bigints that are not.
declare -A USERS=([bigint]=user_id [random]=user_random [uuid]=user_uuid [text]=user_name)
declare -A INDEXED=(
    [funnel]="SELECT array_to_string(funnel('7 days', user_id, at, $NAMED_STEPS), ' ') FROM events"
    [cohort_retention]=$(from_cells "SELECT cohort_retention(user_id, at, 'week', 12) FROM events")
    [funnel_by]=${OURS[funnel_by]/day, \'7 days\', user_id, at, $STEPS/at::date, \'7 days\', user_id, at, $NAMED_STEPS}
    [paths]="SELECT sum(users * (SELECT string_agg(array_position($NAMES, name)::text, '') FROM unnest(path) AS name)::bigint)
             FROM unnest((SELECT paths(user_id, at, event, event = 'browse', 5, '7 days') FROM events))")

load_wide_events() {
    sql << SQL
CREATE TABLE events AS
SELECT user_id, hashint8extended(user_id, 0) AS user_random, md5(user_id::text)::uuid AS user_uuid,
       'user-' || user_id AS user_name, at, ($NAMES)[event] AS event,
       ('{app,app,web,store}'::text[])[1 + abs(hashint8(user_id + extract(epoch FROM at)::bigint) % 4)] AS channel,
       repeat('x', 264) AS properties
FROM ($(event_rows "$EVENTS")) AS narrow;
CREATE TABLE daily (LIKE events) PARTITION BY RANGE (at);
SELECT format('CREATE TABLE daily_%s PARTITION OF daily FOR VALUES FROM (%L) TO (%L)', n, day, day + 1)
FROM generate_series(0, 89) AS n, LATERAL (SELECT date '2024-01-01' + n) AS days (day) \gexec
INSERT INTO daily TABLE events;
VACUUM (FREEZE, ANALYZE) events, daily;
SQL
}

# ClickHouse gets what suits it best: no wide column, a stored day, and a one-byte code for the event.
load_clickhouse() {
    local csv=$SCRATCH/events.csv type
    local columns='bigint UInt64, random Int64, uuid UUID, text String, at DateTime, event UInt8, channel LowCardinality(String)'

    sql -c "COPY (SELECT user_id, user_random, user_uuid, user_name, at, array_position($NAMES, event), channel FROM events)
            TO STDOUT (FORMAT csv)" > "$csv"
    clickhouse 1 "CREATE DATABASE bench" > /dev/null
    for type in $PARTS; do
        [ -n "${USERS[$type]:-}" ] || continue
        TZ=UTC clickhouse 1 "CREATE TABLE bench.by_time_$type ENGINE = MergeTree ORDER BY at
             AS SELECT $type AS user_id, at, toDate(at) AS day, event, channel FROM file('$csv', CSV, '$columns')" \
            "CREATE TABLE bench.by_user_$type ENGINE = MergeTree ORDER BY (user_id, at) AS SELECT * FROM bench.by_time_$type" \
            "OPTIMIZE TABLE bench.by_time_$type FINAL" "OPTIMIZE TABLE bench.by_user_$type FINAL" > /dev/null
    done
    rm "$csv"
}

# warm_ms QUERY [SETTINGS]: the least of $RUNS runs in one connection, as ClickHouse's are.
# Leaves the query's result in $SCRATCH/result, once for each run.
warm_ms() {
    local run

    for ((run = 0; run < RUNS; run++)); do echo "$1;"; done |
        LC_ALL=C sql -c "${2:-}" -c '\timing on' -o "$SCRATCH/result" -f - | awk '/^Time: / { print $2 }' | sort -g | sed -n 1p
}

# against_clickhouse JOB TYPE QUERY FORM...: on one table and on partitions, against the better order.
against_clickhouse() {
    local job="$1, $2" type=$2 query=${3//user_id/${USERS[$2]}} peer table

    shift 3
    ! have_clickhouse || peer=$({
        clickhouse_best "by_time_$type" "$@"
        clickhouse_best "by_user_$type" "$@"
    } | sort -g | sed -n 1p)
    for table in events daily; do
        [ -z "${peer:-}" ] || same "$job" "$(sql -c "${query/FROM events/FROM $table}")" "${peer#* }"
        report "$job${table/events/}" "$(warm_ms "${query/FROM events/FROM $table}")" ${peer:+ClickHouse "${peer%% *}"}
        job+=", "
    done
}

# create_index METHOD TYPE TABLE
create_index() {
    echo "CREATE INDEX $3_$1 ON $3 USING $1 (${USERS[$2]}, at) INCLUDE (event, channel)"
}

# against_btree TYPE: leaves the behavior index on the one table.
against_btree() {
    local -A build size
    local method

    for method in btree behavior; do
        build[$method]=$(time_ms "$(create_index "$method" "$1" events)")
        size[$method]=$(sql -c "SELECT pg_relation_size('events_$method') / 1e6" -c 'DROP INDEX IF EXISTS events_btree')
    done
    report "CREATE INDEX, $1" "${build[behavior]}" B-tree "${build[btree]}"
    report "size, $1" "${size[behavior]}" B-tree "${size[btree]}" | sed 's/ ms/ MB/g'
}

bench_users() {
    local forms=("${FUNNEL_FORMS[@]/GROUP BY user_id/WHERE channel = \'app\' GROUP BY user_id}")

    against_btree "$1"
    sql -c "$(create_index behavior "$1" daily)"
    against_clickhouse funnel "$1" "${INDEXED[funnel]}" "${FUNNEL_FORMS[@]}"
    against_clickhouse cohort_retention "$1" "${INDEXED[cohort_retention]}" "${COHORT_FORMS[1]}"
    if [ "$1" = bigint ]; then
        against_clickhouse "funnel, filtered" "$1" "${INDEXED[funnel]} WHERE channel = 'app'" "${forms[@]/4 WHERE/4 AND}"
        against_clickhouse "cohort_retention, filtered" "$1" \
            "${INDEXED[cohort_retention]/FROM events/FROM events WHERE channel = \'app\'}" \
            "${COHORT_FORMS[1]/FROM events/FROM events WHERE channel = \'app\'}"
        against_clickhouse funnel_by "$1" "${INDEXED[funnel_by]}" "${CLICKHOUSE[funnel_by]}"
        against_clickhouse paths "$1" "${INDEXED[paths]}" "${CLICKHOUSE[paths]}"
    fi
    sql -c 'DROP INDEX events_behavior, daily_behavior'
}

bench_copy() {
    local -A copy
    local method

    sql -c "COPY (TABLE events LIMIT $((EVENTS / 10))) TO '$SCRATCH/tenth'"
    for method in none behavior btree; do
        sql -c 'CREATE TABLE loaded (LIKE events)'
        [ "$method" = none ] || sql -c "$(create_index "$method" bigint loaded)"
        copy[$method]=$(best_ms "COPY loaded FROM '$SCRATCH/tenth'" 'TRUNCATE loaded')
        sql -c 'DROP TABLE loaded'
    done
    report "COPY of a tenth" "${copy[behavior]}" B-tree "${copy[btree]}"
    report "COPY of a tenth" "${copy[behavior]}" "no index" "${copy[none]}"
}

# against_no_index JOB QUERY
against_no_index() {
    local with without result

    with=$(warm_ms "$2")
    result=$(cat "$SCRATCH/result")
    without=$(warm_ms "$2" 'SET enable_indexscan = off')
    same "$1" "$result" "$(cat "$SCRATCH/result")"
    report "$1" "$with" "no index" "$without"
}

bench_small() {
    local rows

    for rows in 1000 100000; do
        sql -c "CREATE TABLE small AS TABLE events LIMIT $rows" -c 'VACUUM ANALYZE small' -c "$(create_index behavior bigint small)"
        against_no_index "funnel, $rows events" "${INDEXED[funnel]/FROM events/FROM small}"
        sql -c 'DROP TABLE small'
    done
}

# It changes the events, and so comes last.
bench_changes() {
    local funnel=${INDEXED[funnel]} one_in

    sql -c "$(create_index behavior bigint events)"
    against_no_index "funnel, all packed" "$funnel"
    against_no_index "funnel, GROUP BY channel" "$funnel GROUP BY channel ORDER BY channel"
    against_no_index "funnel, a step for each row" "${funnel/event = \'pay\'/event = \'pay\' AND user_id % 3 = 0}"
    sql -c "INSERT INTO events SELECT user_id, user_random, user_uuid, user_name, at + interval '1 day', event, channel, properties
            FROM daily_89"
    against_no_index "funnel, a last day that is not vacuumed" "$funnel"
    report "    VACUUM" "$(time_ms 'VACUUM events')"
    for one_in in 10000 1000 10; do
        sql -c "DELETE FROM events WHERE hashtext(user_name || at) % $one_in = 0"
        against_no_index "funnel, one row in $one_in deleted" "$funnel"
    done
}

# As many processes as ClickHouse has threads.
bench_cluster "max_parallel_workers_per_gather = $(($(getconf _NPROCESSORS_ONLN) - 1))" "work_mem = 4MB" \
    "maintenance_work_mem = 64MB" "jit = on"
load_wide_events
if have_clickhouse; then load_clickhouse; else echo "ClickHouse is not installed, so it is left out"; fi
for part in $PARTS; do
    if [ -n "${USERS[$part]:-}" ]; then bench_users "$part"; else "bench_$part"; fi
done
