#!/usr/bin/env bash
# Funnels, cohorts and paths against window-function SQL, and against ClickHouse and DuckDB if present:
#   npm install --ignore-scripts --prefix build/peers chdb    (or set NODE_PATH)
#   duckdb on PATH, such as conda-forge's duckdb-cli
# EVENTS sets the size.  PARTS picks from the default below.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"
# shellcheck source=bench/behavior/events.sh
. "$ROOT/bench/behavior/events.sh"
# shellcheck source=bench/behavior/clickhouse.sh
. "$ROOT/bench/behavior/clickhouse.sh"

EVENTS=${EVENTS:-10000000}
PARTS=${PARTS:-funnel cohort sql shapes questions questions_sql questions_clickhouse questions_growth}
CORES=$(getconf _NPROCESSORS_ONLN)

FUNNEL="SELECT array_to_string(funnel('7 days', user_id, at, $STEPS), ' ') FROM events"

# Each row carries the latest start of a chain of each length: one sort serves all the windows.
WINDOW_SQL="
SELECT concat_ws(' ', count(*) FILTER (WHERE s1), count(*) FILTER (WHERE s2),
                 count(*) FILTER (WHERE s3), count(*) FILTER (WHERE s4))
FROM (SELECT bool_or(event = 1) AS s1, bool_or(start2 IS NOT NULL) AS s2, bool_or(start3 IS NOT NULL) AS s3,
             bool_or(event = 4 AND \"at\" <= start3) AS s4
      FROM (SELECT *, max(start2) FILTER (WHERE event = 3 AND \"at\" <= start2) OVER w AS start3
            FROM (SELECT user_id, \"at\", event, max(start1) FILTER (WHERE event = 2 AND \"at\" <= start1) OVER w AS start2
                  FROM (SELECT user_id, \"at\", event,
                               max(\"at\" + interval '7 days') FILTER (WHERE event = 1) OVER w AS start1
                        FROM events WHERE event <= 4
                        WINDOW w AS (PARTITION BY user_id ORDER BY \"at\", event ROWS UNBOUNDED PRECEDING)) AS a
                  WINDOW w AS (PARTITION BY user_id ORDER BY \"at\", event ROWS UNBOUNDED PRECEDING)) AS b
            WINDOW w AS (PARTITION BY user_id ORDER BY \"at\", event ROWS UNBOUNDED PRECEDING)) AS c
      GROUP BY user_id) AS users"

COHORT_SQL="
SELECT sum(1 + cohort * 100 + week - cohort)
FROM (SELECT week, min(week) OVER (PARTITION BY user_id) AS cohort
      FROM (SELECT DISTINCT user_id, (day - date '2024-01-01') // 7 AS week FROM events) AS weeks) AS cells
WHERE week - cohort <= 12"

# Faster, but it ends at 64 weeks.
COHORT_MASK_SQL="
SELECT sum(users * (1 + cohort * 100 + period))
FROM (SELECT cohort, weeks >> cohort AS weeks, count(*) AS users
      FROM (SELECT (min(day) - '2024-01-01') / 7 AS cohort, bit_or(1::bigint << (day - '2024-01-01') / 7) AS weeks
            FROM events GROUP BY user_id) AS users
      GROUP BY 1, 2) AS masks, generate_series(0, 12) AS period
WHERE weeks >> period & 1 = 1"

duck() {
    local run

    for ((run = 0; run < RUNS; run++)); do printf '.timer on\n%s;\n' "$1"; done |
        duckdb -list -noheader "$SCRATCH/duck.db" |
        awk '/^Run Time/ { if (!best || $5 < best) best = $5; next } { result = $0 }
             END { print best * 1000, result }'
}

postgres_once() {
    printf '\\timing on\n%s;\n' "$1" | sql | awk '/^Time: / { print $2, result } { result = $0 }'
}

# versus JOB QUERY PEER PEER-OUTPUT [SETTINGS]
versus() {
    same "$1" "$(sql -c "${5:-}" -c "$2")" "${4#* }"
    report "$1" "$(best_ms "$2" "${5:-}")" "$3" "${4%% *}"
}

# timed JOB QUERY [SETTINGS]
timed() {
    report "$1" "$(best_ms "$2" "${3:-}")"
}

# build TABLE QUERY
build() {
    report "build $1" "$(time_ms "CREATE UNLOGGED TABLE $1 AS $2")"
    sql -c "VACUUM (FREEZE, ANALYZE) $1" -c "SELECT format('    %s, from %s of events',
        pg_size_pretty(pg_table_size('$1')), pg_size_pretty(pg_table_size('events')))"
}

load_peers() {
    local csv=$SCRATCH/events.csv columns='user_id UInt64, at DateTime, day Date, event UInt8'

    have_clickhouse || echo "ClickHouse is not installed, so it is left out"
    have_clickhouse || command -v duckdb > /dev/null || return 0
    sql -c "COPY events TO STDOUT (FORMAT csv)" > "$csv"
    if have_clickhouse; then
        TZ=UTC clickhouse 1 "CREATE DATABASE bench" \
            "CREATE TABLE bench.by_time ENGINE = MergeTree ORDER BY at
             AS SELECT * FROM file('$csv', CSV, '$columns')" \
            "CREATE TABLE bench.by_user ENGINE = MergeTree ORDER BY (user_id, at) AS SELECT * FROM bench.by_time" \
            "OPTIMIZE TABLE bench.by_time FINAL" "OPTIMIZE TABLE bench.by_user FINAL" > /dev/null
    fi
    if command -v duckdb > /dev/null; then
        duckdb "$SCRATCH/duck.db" "CREATE TABLE events AS
            FROM read_csv('$csv', names = ['user_id', 'at', 'day', 'event'])"
    fi
}

bench_funnel() {
    local peer stored="SELECT array_to_string(funnel(trail, '7 days', '{1,2,3,4}'), ' ') FROM trails"
    local level_sum="SELECT sum(funnel_level(trail, '7 days', '{1,2,3,4}')) FROM trails"

    timed "bare scan, the limit for raw rows" "SELECT count(event) FROM events"
    timed "scan that also tests the four steps" "SELECT retention($STEPS) FROM events"
    timed "funnel" "$FUNNEL"
    timed "window_funnel under GROUP BY" \
        "$(from_levels "SELECT window_funnel('7 days', at, $STEPS) AS level FROM events GROUP BY user_id")"
    build trails "SELECT user_id, trail_agg(at, event) AS trail FROM events GROUP BY user_id"
    same "funnel over trails" "$(sql -c "$stored")" "$(sql -c "$FUNNEL")"
    timed "bare scan of trails" "SELECT count(trail) FROM trails"
    timed "funnel over trails" "$stored"
    have_clickhouse || return 0
    peer=$(clickhouse_best by_time "${FUNNEL_FORMS[@]}")
    versus "funnel" "$FUNNEL" "ClickHouse, time order" "$peer"
    versus "funnel, default settings" "$FUNNEL" "ClickHouse, time order" "$peer" "$DEFAULTS"
    versus "funnel over trails" "$stored" "ClickHouse, user order" "$(clickhouse_best by_user "${FUNNEL_FORMS[@]}")"
    versus "funnel_level over trails, summed" "$level_sum" "ClickHouse, user order" \
        "$(clickhouse_best by_user "SELECT sum(level) FROM ($LEVELS GROUP BY user_id)")"
}

bench_cohort() {
    local raw stored peer

    raw=$(from_cells "SELECT cohort_retention(user_id, day, 'week', 12) FROM events")
    stored=$(from_cells "SELECT cohort_retention(days, 'week', 12) FROM daysets")
    timed "cohort_retention" "$raw"
    build daysets "SELECT user_id, dayset_agg(day) AS days FROM events GROUP BY user_id"
    same "cohort_retention over daysets" "$(sql -c "$stored")" "$(sql -c "$raw")"
    timed "bare scan of daysets" "SELECT count(days) FROM daysets"
    timed "cohort_retention over daysets" "$stored"
    have_clickhouse || return 0
    versus "cohort_retention" "$raw" "ClickHouse, week arrays" "$(clickhouse_best by_time "${COHORT_FORMS[0]}")"
    peer=$(clickhouse_best by_time "${COHORT_FORMS[1]}")
    versus "cohort_retention" "$raw" "ClickHouse, 64-week mask" "$peer"
    versus "cohort_retention, default settings" "$raw" "ClickHouse, 64-week mask" "$peer" "$DEFAULTS"
    versus "cohort_retention over daysets" "$stored" "ClickHouse, user order" \
        "$(clickhouse_best by_user "${COHORT_FORMS[@]}")"
}

bench_sql() {
    local raw

    raw=$(from_cells "SELECT cohort_retention(user_id, day, 'week', 12) FROM events")
    versus "funnel" "$FUNNEL" "window functions" "$(postgres_once "$WINDOW_SQL")"
    versus "cohort_retention" "$raw" "plain SQL" "$(postgres_once "${COHORT_SQL/\/\//\/}")"
    versus "cohort_retention" "$raw" "plain SQL, 64-week mask" "$(postgres_once "$COHORT_MASK_SQL")"
    command -v duckdb > /dev/null || return 0
    versus "funnel" "$FUNNEL" "DuckDB, window functions" "$(duck "$WINDOW_SQL")"
    versus "cohort_retention" "$raw" "DuckDB" "$(duck "$COHORT_SQL")"
}

# shape JOB QUERY
shape() {
    timed "$1" "$2"
    timed "    at default settings" "$2" "$DEFAULTS"
}

bench_shapes() {
    local many

    many=$(seq 0 31 | awk '{ printf "%sevent = %d", (NR > 1 ? ", " : ""), $1 % 4 + 1 }')
    sql -c "CREATE UNLOGGED TABLE small AS SELECT * FROM events LIMIT 1000" \
        -c "CREATE UNLOGGED TABLE keyed AS
            SELECT 'user-' || user_id AS name, md5(user_id::text)::uuid AS uuid, at, event FROM events" \
        -c "CREATE UNLOGGED TABLE one_user AS SELECT * FROM events LIMIT $((EVENTS / 2))" \
        -c "VACUUM (FREEZE, ANALYZE) small, keyed, one_user"
    # Run once before, so that loading the library is not what is timed.
    timed "funnel, 1,000 rows" "${FUNNEL/events/small}" "${FUNNEL/events/small}"
    shape "funnel, 32 steps" "SELECT funnel('7 days', user_id, at, $many) FROM events"
    shape "funnel, text users" "SELECT funnel('7 days', name, at, $STEPS) FROM keyed"
    shape "funnel, uuid users" "SELECT funnel('7 days', uuid, at, $STEPS) FROM keyed"
    shape "funnel, 10,000 groups" "$FUNNEL GROUP BY (user_id % 10000)::smallint"
    # The last step never matches, so the chain cannot stop early.
    shape "funnel, one user with $((EVENTS / 2)) events" \
        "SELECT funnel('7 days', 1, at, $STEPS, event = 0) FROM one_user"
    shape "window_funnel, the same user" "SELECT window_funnel('7 days', at, $STEPS, event = 0) FROM one_user"
}

# shellcheck source=bench/behavior/questions.sh
. "$ROOT/bench/behavior/questions.sh"

# As many processes as ClickHouse has threads.
bench_cluster "max_parallel_workers_per_gather = $((CORES - 1))"
load_events "$EVENTS"
[ "$PARTS" = shapes ] || load_peers
for part in $PARTS; do
    "bench_$part"
done
