#!/usr/bin/env bash
# A snapshot merge on a coordinator and two workers, beside hand-written distributed SQL,
# and the bytes that each call sends through the coordinator.
set -euo pipefail
# shellcheck source=bench/zipper/lib.sh
. "$(dirname "$0")/zipper/lib.sh"
# shellcheck source=scripts/lib/citus.sh
. "$ROOT/scripts/lib/citus.sh"

if ! have_extension citus; then
    echo "skipped: Citus is not installed"
    exit 0
fi
need_packages strace

citus_start "shared_buffers = $((128 + KEYS / 500))MB" "work_mem = 256MB" "maintenance_work_mem = 256MB" \
    "temp_buffers = 256MB" "max_wal_size = 16GB" "checkpoint_timeout = 1h" "jit = off" "autovacuum = off" \
    "client_min_messages = warning" "citus.shard_count = ${SHARDS:-4}"

# load_zipper KEYS: the source and the zipper, with a closed and an open version of each key.
load_zipper() {
    day=2024-01-01
    sql -o /dev/null <<SQL
DROP TABLE IF EXISTS zip, snapshots, by_hand, open_keys;
CREATE TABLE snapshots (LIKE shape) PARTITION BY RANGE (dt);
CALL create_zipper('zip', $1);
CREATE TABLE open_keys AS SELECT id, level, end_dt FROM zip WHERE end_dt = '9999-12-31';
SELECT create_distributed_table('snapshots', 'id'), create_distributed_table('zip', 'id');
SELECT truncate_local_data_after_distributing_table('zip');
SELECT zip_define('zip', 'snapshots', '{id}', mode => 'snapshot');
VACUUM ANALYZE zip;
SQL
}

# Citus cannot plan add_snapshot on a distributed zipper, so it reads a local list of the keys.
load_snapshot() {
    sql -c "CALL add_snapshot('$day', 'open_keys')" -c "VACUUM ANALYZE snapshots_${day//-/}" -c "TRUNCATE open_keys" \
        -c "INSERT INTO open_keys SELECT id, level, '9999-12-31' FROM snapshots WHERE dt = '$day'"
}

# timed_on_cluster TABLE STATEMENTS: one transaction, after the workers have read the table.
timed_on_cluster() {
    time_ms "BEGIN; $2; COMMIT" "LOAD 'warehouse'; SELECT count(level) FROM $1"
}

merges() {
    local run form ours=() forms=(distributed_by_anti_joins distributed_by_staging each_shard_by_full_join each_shard_by_two_joins)
    local -A theirs

    load_zipper "$KEYS"
    sql -o /dev/null -c "CREATE TABLE by_hand (LIKE zip) WITH (fillfactor = 90)" -c "SELECT create_distributed_table('by_hand', 'id')" \
        -c "SELECT create_distributed_table('staged', 'id')" \
        -c "INSERT INTO by_hand TABLE zip" -c "ALTER TABLE by_hand ADD PRIMARY KEY (id, start_dt)" -c "VACUUM ANALYZE by_hand"
    for ((run = 0; run < RUNS; run++)); do
        for form in "${forms[@]}"; do
            next_day
            load_snapshot
            ours+=("$(timed_on_cluster zip "SELECT zip_merge('zip', '$day')")")
            theirs[$form]+=" $(timed_on_cluster by_hand "$(sql -c "SELECT $form('$day')")")"
            same_tables "$form"
            sql -c "DROP TABLE snapshots_${day//-/}"
        done
    done
    for form in "${forms[@]}"; do
        # shellcheck disable=SC2086 # a list of times
        report "snapshot of $KEYS keys, 1% changed" "$(least "${ours[@]}")" "$form" "$(least ${theirs[$form]})"
    done
}

# From now on, each backend of the coordinator logs what it sends and receives.
trace_coordinator() {
    cluster_stop coordinator
    as_server mkdir "$SCRATCH/trace"
    as_server strace -ff -s 0 -e trace=sendto,recvfrom -o "$SCRATCH/trace/backend" \
        pg_ctl start -s -D "$SCRATCH/coordinator" -l "$SCRATCH/coordinator.log" &
    timeout 120 sh -c 'until pg_isready -q; do sleep 0.1; done'
}

# bytes JOB STATEMENT: all that its backend sends and receives, the client's share included.
bytes() {
    local backend

    backend=$(sql -c 'SELECT pg_backend_pid()' -c "$2" | sed -n 1p)
    awk -v job="$1" '/^(sendto|recvfrom)/ && $(NF - 1) == "=" { total += $NF }
                     END { printf "%-48s %10d bytes\n", job, total }' "$SCRATCH/trace/backend.$backend"
}

# traffic KEYS
traffic() {
    local funnel="funnel(interval '1 day', id, created, status = 0, status = 1)"

    sql -c "DROP TABLE IF EXISTS totals, members"
    load_zipper "$1"
    next_day
    load_snapshot
    sql -o /dev/null -c "SELECT topic_define('totals', 'snapshots', '{id}', 'dt', '{points}', '{7}')" \
        -c "CREATE TABLE members (id bigint, points bigint, dt date) PARTITION BY RANGE (dt)" \
        -c "SELECT create_distributed_table('members', 'id')"
    bytes "$1 keys: zip_merge" "SELECT zip_merge('zip', '$day')"
    bytes "$1 keys: zip_check" "SELECT zip_check('zip')"
    bytes "$1 keys: zip_rollback" "SELECT zip_rollback('zip', date '$day' - 1)"
    bytes "$1 keys: topic_merge" "SELECT topic_merge('totals', '$day')"
    bytes "$1 keys: partition_overwrite" \
        "SELECT partition_overwrite('members', 'SELECT id, points FROM snapshots WHERE dt = \$1 AND is_member', '$day')"
    bytes "$1 keys: funnel on each shard" \
        "SELECT funnel_sum(result::bigint[]) FROM run_command_on_shards('snapshots', \$\$ SELECT $funnel FROM %s \$\$)"
    bytes "$1 keys: funnel on the coordinator" "SELECT $funnel FROM snapshots"
}

# These helpers are for the coordinator alone.
PGOPTIONS='-c citus.enable_metadata_sync=off' load_helpers
PGOPTIONS='-c citus.enable_metadata_sync=off' sql -f "$ROOT/bench/zipper/distributed.sql"
merges
trace_coordinator
traffic $((KEYS / 10))
traffic "$KEYS"
