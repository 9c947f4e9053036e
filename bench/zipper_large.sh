#!/usr/bin/env bash
# A zipper of 10M keys at default settings, with the peak memory of each call.
set -euo pipefail
KEYS=${KEYS:-10000000}
# shellcheck source=bench/zipper/lib.sh
. "$(dirname "$0")/zipper/lib.sh"

cluster_start bench "client_min_messages = warning"
new_database bench
sql << SQL
CREATE TABLE snapshots (id bigint, name text, level integer, balance numeric, dt date) PARTITION BY LIST (dt);
CREATE TABLE first PARTITION OF snapshots FOR VALUES IN ('2024-01-01');
CREATE TABLE second PARTITION OF snapshots FOR VALUES IN ('2024-01-02');
INSERT INTO first
SELECT id, 'customer ' || id, 0, id / 100.0, '2024-01-01'
FROM generate_series(1::bigint, $KEYS) n, LATERAL (SELECT n * 6700417 % $KEYS) k (id);
INSERT INTO second SELECT id, name, (id % 100 = 0)::integer, balance, '2024-01-02' FROM first;
VACUUM ANALYZE snapshots;
SELECT FROM zip_define('zip', 'snapshots', '{id}', mode => 'snapshot');
SQL

# measure JOB CALL EXPECTED: the peak includes the 128 MB of shared buffers.
measure() {
    local output

    mapfile -t output < <(sql << SQL
SELECT clock_timestamp() AS began \gset
SELECT $2;
SELECT extract(epoch FROM clock_timestamp() - :'began') * 1000;
SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::integer / 1024;
SQL
    )
    same "$1" "${output[0]}" "$3"
    report "$1 (peak ${output[2]} MB)" "${output[1]}"
}

measure "first load" "zip_merge('zip', '2024-01-01')" "($KEYS,0,0,0)"
sql -c "VACUUM zip"
measure "snapshot, 1% changed" "zip_merge('zip', '2024-01-02')" "(0,$((KEYS / 100)),0,$((KEYS - KEYS / 100)))"
measure "check" "count(*) FROM zip_check('zip')" 0
measure "rollback" "zip_rollback('zip', '2024-01-01')" "($((KEYS / 100)),$((KEYS / 100)))"
