#!/usr/bin/env bash
# What it costs to find changes in a source, in scans: one process's count(*) of it.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

ROWS=${ROWS:-10000000}
LAYOUTS=${LAYOUTS:-whole partitioned view}
DAYS=90

# SETTINGS=default runs it with PostgreSQL's own small cache.
if [ "${SETTINGS:-}" = default ]; then
    bench_cluster "shared_buffers = 128MB" "work_mem = 4MB" "maintenance_work_mem = 64MB"
else
    bench_cluster
fi

# rows FIRST LAST DAY: a query of events, whose day is an expression of their number i.
rows() {
    echo "SELECT i, hashint4(i) & 1048575, 'kind ' || i % 7, i % 10000 * 0.01, dt + i % 86400 * interval '1 s', dt
          FROM generate_series($1, $2) i, LATERAL (SELECT current_date - $DAYS + ($3)::int AS dt) d"
}

# new_source NAME LAYOUT
new_source() {
    sql -c "CREATE TABLE $1 (id bigint, user_id int, kind text, amount numeric, at timestamptz, dt date)
            $([ "$2" != partitioned ] || echo 'PARTITION BY RANGE (dt)')"
    [ "$2" != partitioned ] || sql -c "SELECT FROM partition_create('$1', current_date - $DAYS, current_date - 1)"
}

states() {
    sql -c "SELECT string_agg(DISTINCT state, ' ') FROM warehouse_catalog.status"
}

# in_scans JOB OUR-MS
in_scans() {
    report "$layout: $1" "$2" 'a scan' "$scan_ms"
}

# status stores nothing, so each call does all the work again.  The library is loaded beforehand.
status_ms() {
    best_ms 'TABLE warehouse_catalog.status' "SELECT day_id(current_date)"
}

# The model reads every column, so all of them are hashed.
QUERY="SELECT kind, count(id) AS events, max(user_id) AS last_user, sum(amount) AS amount, max(at) AS last_at
       FROM seen WHERE dt = \$1 GROUP BY kind"

run_and_verify() {
    sql -c 'CALL warehouse_run()'
    same "$layout: $1" "$(sql -c 'SELECT sum(events), sum(amount) FROM daily') $(states)" \
        "$(sql -c 'SELECT count(*), sum(amount) FROM src') fresh"
}

for layout in $LAYOUTS; do
    new_database "$layout"
    new_source src "$layout"
    new_source twin "$layout"
    sql -c "INSERT INTO src $(rows 0 $((ROWS - 1)) "i::bigint * $DAYS / $ROWS")"
    day=dt query=${QUERY/seen/src}
    if [ "$layout" = view ]; then
        # No condition on this day says anything of the table's columns, so the view itself is compared.
        day="(date '2000-01-01' + (dt - date '2000-01-01'))" query=$QUERY
        sql -c "CREATE VIEW seen AS SELECT id, user_id, kind, amount, at, $day AS dt FROM src"
    fi
    for table in src twin; do
        sql -c "CREATE INDEX ON $table USING brin ($day)"
    done
    sql -c 'VACUUM ANALYZE src' -c "SELECT FROM model_define('daily', \$q\$$query\$q\$)"
    run_and_verify 'the first run'

    # A scan is at its fastest now, with every page vacuumed.
    scan_ms=$(best_ms 'SELECT count(*) FROM src' 'SET max_parallel_workers_per_gather = 0')

    in_scans 'status, nothing written' "$(status_ms)"
    in_scans 'a run, nothing written' "$(best_ms 'CALL warehouse_run()' "SELECT day_id(current_date)")"

    sql -c "INSERT INTO src $(rows 1 1000 "i % $DAYS")"
    same "$layout: late rows" "$(states)" stale
    in_scans '1,000 late rows, on every day' "$(status_ms)"
    sql -c 'VACUUM src'
    in_scans 'the same after a VACUUM' "$(status_ms)"
    run_and_verify 'late rows'

    sql -c 'UPDATE src SET amount = amount + 1 WHERE id % 50 = 0'
    same "$layout: scattered changes" "$(states)" stale
    in_scans 'changes in every block' "$(status_ms)"
    run_and_verify 'scattered changes'
    in_scans 'status, nothing written, not vacuumed' "$(status_ms)"

    load=$(rows 1 $((ROWS / 50)) "i % $DAYS")
    report "$layout: writing to the source" "$(best_ms "INSERT INTO src $load" BEGIN ROLLBACK)" \
        'a table that nothing reads' "$(best_ms "INSERT INTO twin $load" BEGIN ROLLBACK)"
done
