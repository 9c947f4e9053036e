#!/usr/bin/env bash
# A run at its default number of workers, beside the same run with one.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

ROWS=${ROWS:-50000}

# With parallel queries, one step could use both cores by itself.
bench_cluster "shared_buffers = 1GB" "max_parallel_workers_per_gather = ${GATHER:-0}"

# compare JOB MODELS DAYS ROWS-A-DAY: each round builds new models in a new connection.
compare() {
    local job=$1 models=$2 last round workers digests=() ours=() serial=()

    new_database "m$models"
    last=$(sql -c "SELECT date '2024-01-01' + $3 - 1")
    sql > /dev/null <<SQL
CREATE TABLE src (id integer, shop integer, note text, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('src', \$\$
    SELECT id, id % 1000 AS shop, md5(id::text) AS note, dt::date
    FROM generate_series(date '2024-01-01', '$last', '1 day') dt, generate_series(1, $4) id\$\$);
VACUUM ANALYZE;
SQL
    for ((round = 0; round < RUNS; round++)); do
        for workers in 1 NULL; do
            sql -v models="$models" > /dev/null <<'SQL'
DROP SCHEMA IF EXISTS w CASCADE;
CREATE SCHEMA w;
SELECT model_define('w.m' || n, format($$
    SELECT shop, count(DISTINCT left(note, 2)) + %s AS amount FROM src WHERE dt = $1 GROUP BY shop$$, n))
FROM generate_series(1, :models) n;
SQL
            ms=$(time_ms "CALL warehouse_run('2024-01-01', '$last', workers => $workers)")
            if [ $workers = 1 ]; then serial+=("$ms"); else ours+=("$ms"); fi
            digests+=("$(sql -c "SELECT 'SELECT count(*), sum(amount) FROM (' ||
                string_agg('TABLE ' || target, ' UNION ALL ') || ') s' FROM warehouse_catalog.status" | sql)")
            same "$job" "${digests[-1]}" "${digests[0]}"
        done
    done
    report "$job" "$(least "${ours[@]}")" "workers => 1" "$(least "${serial[@]}")"
}

compare "a wide graph: 40 models, one day" 40 1 "$ROWS"
compare "a backfill: one model, 40 days" 1 40 "$ROWS"
compare "a small night: 10 models" 10 1 100
compare "many small steps: 200 models" 200 1 100
