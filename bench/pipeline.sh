#!/usr/bin/env bash
# What a run adds to the statements that it sends, and whether that grows with the ledger.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

NODES=${NODES:-200}
bench_cluster "shared_buffers = 512MB"

# nodes COUNT PERIOD: layers of ten models on one source, with the query of each in table "nodes".
nodes() {
    sql -v count="$1" -v period="$2" > /dev/null <<'SQL'
CREATE TABLE nodes AS
SELECT n, 'm' || n AS name,
       format('SELECT id, sum(amount)::integer + %s AS amount FROM %s WHERE dt = $1 GROUP BY id',
              n, CASE WHEN n <= 10 THEN 'src' ELSE 'm' || n - 10 END) AS query
FROM generate_series(1, :count) n;
CREATE TABLE src (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_define('src', 'year');
SELECT format('SELECT model_define(%L, %L, period => %L)', name, query, nullif(:'period', ''))
FROM nodes ORDER BY n \gexec
SQL
}

# load FIRST LAST ROWS
load() {
    sql -c "SELECT partition_overwrite('src', \$\$
        SELECT id, id % 7 AS amount, dt::date
        FROM generate_series(date '$1', '$2', '1 day') dt, generate_series(1, $3) id\$\$)" > /dev/null
}

digest() {
    sql -c "SELECT 'SELECT count(*), sum(amount) FROM (' || string_agg(
                format('SELECT amount FROM %s WHERE dt = %L', name, '$1'), ' UNION ALL ') || ') s'
            FROM nodes" | sql
}

# by_hand DAY PERIOD: a transaction for each table, sent as one message.
by_hand() {
    sql -v day="$1" -v period="$2" <<'SQL'
SELECT CASE WHEN :'period' = '' THEN format('DELETE FROM %s WHERE dt = %L', name, :'day')
            ELSE format('CREATE TABLE %1$s_%2$s PARTITION OF %1$s FOR VALUES FROM (%3$L) TO (%4$L)',
                        name, day_id(:'day'), :'day', date :'day' + 1) END
       || format('\; INSERT INTO %s SELECT *, %L FROM (%s) q;', name, :'day',
                 replace(query, '$1', quote_literal(:'day')))
FROM nodes ORDER BY n
SQL
}

# Each side has a database of its own, and builds a new day in each round.
small_nodes() {
    local label=$1 period=$2 round day side ours=() theirs=()

    for side in ours theirs; do
        new_database $side
        nodes "$NODES" "$period"
        load 2024-01-01 2024-01-31 100
    done
    for ((round = 1; round <= RUNS + 1; round++)); do
        day=$(printf '2024-01-%02d' $round)
        ours+=("$(PGDATABASE=ours time_ms "CALL warehouse_run('$day')")")
        theirs+=("$(time_ms "$(by_hand "$day" "$period")")")
        same "$label" "$(PGDATABASE=ours digest "$day")" "$(digest "$day")"
    done
    report "$NODES small nodes, $label" "$(least "${ours[@]:1}")" "statements by hand" "$(least "${theirs[@]:1}")"
}

# with_ledger NAME FIRST-DAY COUNT PERIOD: COUNT daily models, a zipper, a topic and three
# more models, built through 2024.
with_ledger() {
    new_database "$1"
    nodes "$3" "$4"
    sql > /dev/null <<'SQL'
SELECT zip_define('z', 'm1', '{id}');
SELECT topic_define('t', 'm2', '{id}', 'dt', '{amount}', '{3}');
SELECT model_define('u', 'SELECT id, amount FROM m3 WHERE dt = $1', 'upsert', key => '{id}');
SELECT model_define('w', 'SELECT sum(amount) FROM m4 WHERE dt > $1 - 7 AND dt <= $1', period => 'year');
SELECT model_define('total', 'SELECT count(*) FROM u', 'table');
SQL
    load "$2" 2025-01-31 5
    sql -c 'SET synchronous_commit = off' -c "CALL warehouse_run('$2', '2025-01-01')" -c 'VACUUM ANALYZE'
}

# long_ledger LABEL COUNT PERIOD
long_ledger() {
    local label=$1 round day night_short=() night_long=() idle_short=() idle_long=()

    with_ledger week 2024-12-26 "$2" "$3"
    with_ledger years 2022-01-01 "$2" "$3"
    for ((round = 2; round <= 3 * RUNS + 1 && round <= 31; round++)); do
        day=$(printf '2025-01-%02d' $round)
        night_short+=("$(PGDATABASE=week time_ms "CALL warehouse_run('$day')")")
        night_long+=("$(time_ms "CALL warehouse_run('$day')")")
        idle_short+=("$(PGDATABASE=week time_ms "CALL warehouse_run('$day')")")
        idle_long+=("$(time_ms "CALL warehouse_run('$day')")")
    done
    same "a night" "$(digest "$day")" "$(PGDATABASE=week digest "$day")"
    report "a night, three years, $label" "$(least "${night_long[@]}")" \
        "a week" "$(least "${night_short[@]}")"
    report "nothing to do, three years, $label" "$(least "${idle_long[@]}")" \
        "a week" "$(least "${idle_short[@]}")"
}

small_nodes "a partition a day" day
small_nodes "no partitions" ''
long_ledger "25 nodes by year" 20 year

# Here the number of partitions grows with the ledger.
long_ledger "9 nodes by day" 4 day
