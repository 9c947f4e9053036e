#!/usr/bin/env bash
# Overwrites as a subscriber, crash recovery and the server's memory see them.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

COLUMNS_SQL="id integer, body text, dt date, PRIMARY KEY (id, dt)"
DIGEST="SELECT count(*) || ' ' || sum(hashtext(t::text)) FROM t"

# put ROWS DAY: prints the call.  The first row is long enough to be stored apart.
put() {
    echo "SELECT FROM partition_overwrite('t', 'SELECT i AS id,
        (SELECT string_agg(md5(random()::text), '''') FROM generate_series(0, 500 / i)) AS body
        FROM generate_series(1, $1) i', '$2')"
}

crash() {
    cluster_stop source immediate
    cluster_start source
    export PGDATABASE=source
}

cluster_start source "fsync = off"
new_database source
sql -c "CREATE TABLE t ($COLUMNS_SQL) PARTITION BY RANGE (dt)" -c "$(put 5000 2024-01-01)" \
    -c CHECKPOINT -c "$(put 6000 2024-01-01)"
before=$(sql -c "$DIGEST")
crash
is "$(sql -c "$DIGEST")" "$before" "a committed swap survives a crash"
is "$(sql -c 'SET enable_seqscan = off' -c 'SELECT count(*) FROM t WHERE id > 10')" 5990 "so does its index"

# crash_during MOMENT STATEMENTS
crash_during() {
    sql -c "$2" > /dev/null 2>&1 &
    wait_until "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    sql -c CHECKPOINT
    crash
    wait || true
    is "$(sql -c "$DIGEST")" "$before" "a crash $1 leaves the old rows"
    is "$(sql -c "SELECT count(*) FROM pg_class WHERE relname LIKE 'pg\_temp%'")" 0 "and no stray table"
}
crash_during "while rows are loaded" "SELECT partition_overwrite('t', 'SELECT i AS id FROM
    generate_series(1, 9000) i WHERE i < 9000 OR pg_sleep(600) IS NULL', '2024-01-01')"
crash_during "after the swap" "$(put 7000 2024-01-01); SELECT pg_sleep(600)"

# peak_kb ROWS DAY-ARGUMENT: the most memory that a connection used for an overwrite.
peak_kb() {
    sql -c "SET maintenance_work_mem = '1MB'" -c "SET max_parallel_maintenance_workers = 0" \
        -c "SELECT FROM partition_overwrite('m', 'SELECT generate_series(1, $1) AS id,
            date ''2024-01-01'' AS dt', $2)" \
        -c "SELECT substring(pg_read_file('/proc/self/status') FROM 'VmPeak:\s*(\d+)')"
}
# A checker holds on to freed memory.
if [[ -r /proc/self/status && -z ${CHECKER:-} ]]; then
    sql -c 'CREATE TABLE m (id integer, dt text, PRIMARY KEY (id, dt)) PARTITION BY LIST (dt)'
    for day in "'2024-01-01'" NULL; do
        growth=$(($(peak_kb 1000000 "$day") - $(peak_kb 200000 "$day")))
        is $((growth < 8000)) 1 "five times the rows take no more memory (day $day: $growth kB)"
    done
fi

cluster_stop source
cluster_start source "wal_level = logical"
export PGDATABASE=source
storage=$(sql -c "SELECT pg_relation_filenode('t_p20240101')")
is "$(sql -c "$(put 5000 2024-01-01)" -c "SELECT pg_relation_filenode('t_p20240101')")" "$storage" \
    "with no slot here, rows are still written one by one for a standby's"

sql -c 'CREATE TABLE rest PARTITION OF t DEFAULT' \
    -c "INSERT INTO t SELECT i, 'waiting', date '2024-01-03' + i % 3 FROM generate_series(1, 30) i" \
    -c 'CREATE PUBLICATION everything FOR TABLE t WITH (publish_via_partition_root)'
cluster_start copy "fsync = off"
sql -c "CREATE TABLE t ($COLUMNS_SQL)" -c 'SET client_min_messages = warning' -c "CREATE SUBSCRIPTION follow
    CONNECTION 'host=$SCRATCH/source dbname=source user=postgres' PUBLICATION everything"
wait_until "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"

cluster_use source
export PGDATABASE=source
sql -c "$(put 8000 2024-01-01)" -c "$(put 3000 2024-01-02)" -c "$(put 3000 2024-01-03)" \
    -c "SELECT FROM partition_create('t', '2024-01-04')" \
    -c "SELECT FROM partition_overwrite('t', 'SELECT * FROM t WHERE id % 2 = 0')" \
    -c "INSERT INTO t VALUES (0, 'last', '2024-01-01')"
published=$(sql -c "$DIGEST")
is "${published% *}" 7011 "the publisher has the even rows"
cluster_use copy
wait_until 'SELECT count(*) = 1 FROM t WHERE id = 0'
is "$(sql -c "$DIGEST")" "$published" "a subscriber ends up equal to it"

done_testing
