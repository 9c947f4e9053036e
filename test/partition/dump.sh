#!/usr/bin/env bash
# A pg_dump that takes its snapshot, and then waits for the locks of a call, loses no row.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

DIGEST="SELECT count(*) || ' ' || sum(hashtext(t::text)) FROM t"

cluster_start dump "fsync = off"

# dump_beside STATEMENTS DESCRIPTION: the restore must hold what the table did before them.
dump_beside() {
    local before dump

    new_database live
    sql -o /dev/null << 'SQL'
CREATE TABLE t (id integer, body text, dt date, PRIMARY KEY (id, dt)) PARTITION BY RANGE (dt);
CREATE TABLE rest PARTITION OF t DEFAULT;
SELECT partition_create('t', '2024-01-01');
INSERT INTO t SELECT i, (SELECT string_agg(md5(i || '.' || j), '') FROM generate_series(1, 500 / i) j),
                     date '2024-01-01' + i % 3
FROM generate_series(1, 6000) i;
SQL
    before=$(sql -c "$DIGEST")
    coproc WRITER { sql -o /dev/null; }
    printf '%s\n' "BEGIN; LOCK t; $1;" '\echo locked' >&"${WRITER[1]}"
    read -r <&"${WRITER[0]}"
    pg_dump -t 't*' -t rest -f "$SCRATCH/dump.sql" &
    dump=$!
    wait_until "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    printf '%s\n' 'COMMIT;' '\q' >&"${WRITER[1]}"
    wait "$dump"
    wait
    is "$(sql -c 'DROP TABLE t' -f "$SCRATCH/dump.sql" -c 'RESET search_path' -c "$DIGEST" | tail -n 1)" "$before" "$2"
}

dump_beside "SELECT partition_create('t', '2024-01-02')" "rows that leave the default partition"
dump_beside "UPDATE t SET dt = '2024-01-01' WHERE id < 99; SELECT partition_create('t', '2024-01-02')" \
    "rows that had left it just before"
dump_beside "SELECT partition_overwrite('t', 'SELECT generate_series(1, 3000) AS id', '2024-01-02')" \
    "a day that is overwritten as it leaves"
dump_beside "SELECT partition_overwrite('t', \$\$SELECT i AS id, dt + i % 2 * 9 AS dt
    FROM t_p20240101, unnest(ARRAY[id, id + 1, id + 2]) i\$\$)" "rows that an overwrite takes to a new partition"

done_testing
