#!/usr/bin/env bash
# Loading a redelivered day against TRUNCATE and COPY, and a night that finds nothing new.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

ROWS=${ROWS:-1000000}
DAYS=${DAYS:-1000}
JOBS=${JOBS:-csv gzip json idle}

if [ -n "${DEFAULT_SETTINGS:-}" ]; then
    cluster_start bench "client_min_messages = warning"
    new_database bench
else
    bench_cluster
fi
umask 022
FILES=$SCRATCH/files
DAY=2024-09-23
COLUMNS_SQL="id bigint NOT NULL, user_id integer, amount numeric(12, 2), status text, note text, paid_at timestamp"
NAMES="id, user_id, amount, status, note, paid_at"
mkdir "$FILES"

# orders_query VERSION: the versions differ in one row.
orders_query() {
    echo "SELECT i AS id, abs(hashint4(i)) % 200000 AS user_id, (i % 99991 / 100.0)::numeric(12, 2) AS amount,
        (ARRAY['paid', 'sent', 'done'])[i % 3 + 1] AS status, CASE i WHEN 1 THEN repeat('x', $1) ELSE md5(i::text) END AS note,
        timestamp '$DAY' + i % 86400 * interval '1 second' AS paid_at FROM generate_series(1, $ROWS) i"
}

# new_table NAME: partitioned by day, with two indexes.
new_table() {
    sql > /dev/null -c "DROP TABLE IF EXISTS $1" \
        -c "CREATE TABLE $1 ($COLUMNS_SQL, dt date NOT NULL DEFAULT '$DAY') PARTITION BY RANGE (dt)" \
        -c "CREATE UNIQUE INDEX ON $1 (id, dt); CREATE INDEX ON $1 (user_id)" -c "SELECT partition_create('$1', '$DAY')"
}

digest() {
    sql -c "SELECT count(*), sum(hashtext(t::text)) FROM $1 t"
}

# compare NAME WRITER STATEMENT: WRITER prints a version of the file, and STATEMENT loads it by hand.
compare() {
    local run ours=() theirs=()

    new_table orders
    new_table copied
    sql -c "SELECT file_define('orders', '$FILES/{YYYY-MM-DD}')" > /dev/null
    "$2" 1 > "$FILES/version1"
    "$2" 2 > "$FILES/version2"
    touch -d '1 minute ago' "$FILES"/version?
    for ((run = 0; run <= RUNS; run++)); do
        ln -f "$FILES/version$((run % 2 + 1))" "$FILES/$DAY"
        ours+=("$(time_ms "CALL warehouse_run('$DAY')" CHECKPOINT)")
        theirs+=("$(time_ms "BEGIN; TRUNCATE copied_p${DAY//-/}; $3; COMMIT" CHECKPOINT)")
    done
    same "$1" "$(digest orders)" "$(digest copied)"
    report "load $ROWS rows of $1" "$(least "${ours[@]:1}")" "TRUNCATE + COPY" "$(least "${theirs[@]:1}")"
}

write_csv() { sql -c "COPY ($(orders_query "$1")) TO STDOUT (FORMAT csv, HEADER)"; }
write_gzip() { write_csv "$1" | gzip -1; }
write_json() { sql -v FETCH_COUNT=10000 <<< "SELECT to_json(o) FROM ($(orders_query "$1")) o"; }

bench_csv() {
    compare CSV write_csv "COPY copied_p${DAY//-/} ($NAMES) FROM '$FILES/$DAY' (FORMAT csv, HEADER)"
}

bench_gzip() {
    compare "gzipped CSV" write_gzip \
        "COPY copied_p${DAY//-/} ($NAMES) FROM PROGRAM 'gzip -dc < $FILES/$DAY' (FORMAT csv, HEADER)"
}

bench_json() {
    compare "JSON Lines" write_json "CREATE TEMP TABLE lines (line jsonb);
        COPY lines FROM '$FILES/$DAY' (FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02');
        INSERT INTO copied_p${DAY//-/} SELECT r.* FROM lines, jsonb_to_record(line) r (${COLUMNS_SQL/ NOT NULL/})"
}

bench_idle() {
    local day

    sql -c 'DROP TABLE IF EXISTS orders'
    for day in $(sql -c "SELECT current_date - n FROM generate_series(1, $DAYS) n"); do
        printf 'id\n1\n' > "$FILES/small_$day.csv"
    done
    touch -d '1 minute ago' "$FILES"/small_*
    sql > /dev/null -c 'CREATE TABLE small (id integer, dt date)' -c "SELECT file_define('small', '$FILES/small_{YYYY-MM-DD}.csv')"
    report "first load of $DAYS small files" "$(time_ms 'CALL warehouse_run()')"
    same "small files" "$(sql -c 'SELECT count(DISTINCT dt) FROM small')" "$DAYS"
    report "a run that finds $DAYS files unchanged" "$(best_ms 'CALL warehouse_run()' 'CALL warehouse_run()')"
}

for job in $JOBS; do "bench_$job"; done
