#!/usr/bin/env bash
# A warehouse whose source is fed by logical replication, and its status on a standby.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start shop "fsync = off" "wal_level = logical"
sql -c "CREATE TABLE orders (id integer PRIMARY KEY, shop integer, amount integer, dt date);
        INSERT INTO orders SELECT n, n % 7, n % 13 + 1, current_date - 1 - n % 5 FROM generate_series(1, 5000) n;
        CREATE PUBLICATION orders FOR TABLE orders"

cluster_start warehouse "fsync = off" "client_min_messages = error" "autovacuum = off"
as_server pg_basebackup -D "$SCRATCH/standby" --write-recovery-conf --checkpoint=fast --no-sync 2> /dev/null
rm "$SCRATCH"/standby/.s.PGSQL.*.lock
cluster_start standby
cluster_use warehouse

on() {
    PGHOST=$SCRATCH/$1 "${@:2}"
}

readonly CONTENTS="SELECT md5(string_agg(o::text, '' ORDER BY id)) FROM orders o"

replicate() {
    wait_until "SELECT ($CONTENTS) = '$(on shop sql -c "$CONTENTS")'"
}

states() {
    sql -c "SELECT string_agg(target || ' ' || state, ', ' ORDER BY target::text) FROM warehouse_catalog.status"
}

# states_are EXPECTED DESCRIPTION: on the warehouse, and on its standby.
states_are() {
    on standby wait_until "SELECT pg_last_wal_replay_lsn() >= '$(sql -c 'SELECT pg_current_wal_lsn()')'"
    is "$(states)" "$1" "$2"
    is "$(on standby states)" "$1" "$2, on the standby too"
}

# The rows that any node has and plain SQL does not give, or the other way round.
differences() {
    local pair

    for pair in \
        "TABLE sales|SELECT sum(amount), dt FROM orders GROUP BY dt" \
        "SELECT shop, amount_total FROM totals|SELECT shop, sum(amount) FROM orders GROUP BY shop" \
        "SELECT id, amount FROM latest|SELECT id, amount FROM orders" \
        "SELECT id, amount FROM versions WHERE end_dt = '9999-12-31'|SELECT id, amount FROM orders"; do
        sql -c "((${pair%|*}) EXCEPT ALL (${pair#*|})) UNION ALL ((${pair#*|}) EXCEPT ALL (${pair%|*}))"
    done
}

readonly FRESH='latest fresh, sales fresh, totals fresh, versions fresh'
readonly STALE='latest stale, sales stale, totals stale, versions stale'

# The vacuum lets the next comparison prove that blocks are unchanged, which must not hide a write.
run_is_right() {
    sql -c 'VACUUM (FREEZE) orders' -c 'CALL warehouse_run()'
    is "$(differences)" '' "$1"
    states_are "$FRESH" "and every node is fresh"
}

sql -c "CREATE EXTENSION warehouse;
        CREATE TABLE orders (id integer PRIMARY KEY, shop integer, amount integer, dt date)" \
    -c "CREATE SUBSCRIPTION orders CONNECTION 'host=$SCRATCH/shop dbname=postgres user=postgres' PUBLICATION orders
        WITH (synchronous_commit = local)" # or a row could be seen before the WAL that the standby waits for
replicate
sql > /dev/null <<'SQL'
SELECT model_define('sales', 'SELECT sum(amount) AS amount FROM orders WHERE dt = $1');
SELECT model_define('latest', 'SELECT * FROM orders WHERE dt = $1', kind => 'upsert', key => '{id}');
SELECT zip_define('versions', 'orders', '{id}', day_column => 'dt');
SELECT topic_define('totals', 'orders', '{shop}', 'dt', '{amount}');
SQL
run_is_right "the first copy is built"

on shop sql -c "INSERT INTO orders VALUES (20001, 1, 50, current_date - 4)"
replicate
states_are "$STALE" "a late row is seen"
run_is_right "and taken in"

on shop sql -c "UPDATE orders SET amount = amount + 100 WHERE id = 777"
replicate
states_are "$STALE" "an update is seen"
run_is_right "and followed"

on shop sql -c "CREATE TABLE copy AS TABLE orders; TRUNCATE orders; INSERT INTO orders TABLE copy"
wait_until "SELECT pg_relation_filenode('orders') <> 'orders'::regclass"
replicate
states_are "$FRESH" "a reload of equal rows changes nothing"

on shop sql -c "DELETE FROM orders WHERE id = 777"
replicate
sql -c 'CALL warehouse_run()'
states_are 'latest fresh, sales kept, totals kept, versions fresh' "a deleted row is not guessed at"
sql -c "SELECT source_define('orders', 'follow')" > /dev/null
run_is_right "until the source's changes are declared corrections"

done_testing
