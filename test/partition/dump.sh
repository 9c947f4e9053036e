#!/usr/bin/env bash
# A pg_dump that takes its snapshot, and then waits for the locks of a call, loses no row.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

DIGEST="SELECT count(*) || ' ' || sum(hashtext(t::text)) FROM t"

cluster_start dump "fsync = off"

# dump_behind STATEMENTS OPTION...: the dump takes its snapshot before they commit.
dump_behind() {
    local dump

    coproc WRITER { sql -o /dev/null; }
    printf '%s\n' "BEGIN; LOCK t; $1;" '\echo locked' >&"${WRITER[1]}"
    read -r <&"${WRITER[0]}"
    pg_dump "${@:2}" -f "$SCRATCH/dump.sql" &
    dump=$!
    wait_until "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    printf '%s\n' 'COMMIT;' '\q' >&"${WRITER[1]}"
    wait "$dump"
    wait
}

# dump_beside STATEMENTS DESCRIPTION: the restore must hold what the table did before them.
dump_beside() {
    local before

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
    dump_behind "$1" -t 't*' -t rest
    is "$(sql -c 'DROP TABLE t' -f "$SCRATCH/dump.sql" -c 'RESET search_path' -c "$DIGEST" | tail -n 1)" "$before" "$2"
}

dump_beside "SELECT partition_create('t', '2024-01-02')" "rows that leave the default partition"
dump_beside "UPDATE t SET dt = '2024-01-01' WHERE id < 99; SELECT partition_create('t', '2024-01-02')" \
    "rows that had left it just before"
dump_beside "SELECT partition_overwrite('t', 'SELECT generate_series(1, 3000) AS id', '2024-01-02')" \
    "a day that is overwritten as it leaves"
dump_beside "SELECT partition_overwrite('t', \$\$SELECT i AS id, dt + i % 2 * 9 AS dt
    FROM t_p20240101, unnest(ARRAY[id, id + 1, id + 2]) i\$\$)" "rows that an overwrite takes to a new partition"

# readers_after_restore ROWS OPTION...: the sums of a table and its readers, and how they stand.
readers_after_restore() {
    new_database live
    sql -o /dev/null -c 'SET client_min_messages = warning' -f - << 'SQL'
CREATE TABLE t (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('t', 'SELECT generate_series(1, $1 - current_date + 1502) AS id, 1 AS amount', current_date - n)
FROM generate_series(1, 2) n;
SELECT model_define('d', 'SELECT sum(amount) AS amount FROM t WHERE dt = $1'),
       model_define('u', 'SELECT id, amount, dt FROM t WHERE dt = $1', 'upsert', key => '{id, dt}'),
       topic_define('totals', 't', '{id}', 'dt', '{amount}'), zip_define('z', 't', '{id}', 'dt', mode => 'snapshot');
CALL warehouse_run();
SQL
    dump_behind "SELECT partition_overwrite('t', 'SELECT generate_series(501, 500 + $1) AS id, 2 AS amount', current_date - 2)" "${@:2}"
    new_database restored
    sql -o /dev/null -f "$SCRATCH/dump.sql"
    sql -c 'SET client_min_messages = warning' -c 'CALL warehouse_run()' -c "
        SELECT concat_ws(' ', (SELECT sum(amount) FROM t), (SELECT sum(amount) FROM d), (SELECT sum(amount) FROM u),
                         (SELECT sum(amount_total) FROM totals),
                         (SELECT sum(amount) FROM z, generate_series(1, 2) n WHERE current_date - n BETWEEN start_dt AND end_dt),
                         (SELECT string_agg(DISTINCT state, ' ') FROM warehouse_catalog.status))"
}

is "$(readers_after_restore 3000)" '7501 7501 7501 7501 7501 fresh' "swapped rows are dumped as the correction that they are"
is "$(readers_after_restore 3000 --rows-per-insert 1000)" '7501 7501 7501 7501 7501 fresh' "also as INSERTs"
is "$(readers_after_restore 10)" '3001 3001 3001 3001 3001 fresh' "an overwrite that swaps nothing is not dumped at all"

done_testing
