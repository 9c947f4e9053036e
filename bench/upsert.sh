#!/usr/bin/env bash
# A night of an upsert, against INSERT ... ON CONFLICT into a twin table.
#
# Half of a night's rows are new orders, and half change recent ones.  Both sides run
# the same nights in turn, with a vacuum before each.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

KEYS=${KEYS:-500000}
NIGHT_ROWS=${NIGHT_ROWS:-20000}
ORDER_COLUMNS='id bigint, status text, amount numeric(10, 2), note text, opened date'
ROWS='SELECT id, status, amount, note, opened FROM feed WHERE dt = '

day() {
    echo "date '2024-03-01' + $1"
}

# deliver NIGHT QUERY-FOR-IDS
deliver() {
    sql -o /dev/null -c "SELECT partition_overwrite('feed', \$\$
        SELECT id, 'state $1' AS status, id % 977 * 0.1 AS amount, md5(id::text) AS note,
               date '2023-10-01' + (id / 5000)::integer AS opened
        FROM ($2) ids (id) ORDER BY note\$\$, $(day "$1"))" -c 'VACUUM ANALYZE'
}

digest() {
    sql -c "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM $1 t"
}

# nights SHAPE KEY [PARTITION-CLAUSE]
nights() {
    local night newest ours=() theirs=()

    new_database bench
    sql -o /dev/null -c "CREATE TABLE feed ($ORDER_COLUMNS, dt date) PARTITION BY RANGE (dt)" \
        -c "CREATE TABLE orders ($ORDER_COLUMNS, PRIMARY KEY ($2)) ${3:-}" \
        -c "CREATE TABLE twin ($ORDER_COLUMNS, PRIMARY KEY ($2)) ${3:-}" \
        -c "SELECT model_define('orders', '$ROWS \$1', 'upsert', 'opened', '{$2}')"
    [ -z "${3:-}" ] || sql -o /dev/null -c "SELECT partition_create('twin', '2023-10-01',
        date '2023-10-01' + ($KEYS + $RUNS * $NIGHT_ROWS / 2) / 5000)"
    for ((night = 0; night <= RUNS; night++)); do
        newest=$((KEYS + night * NIGHT_ROWS / 2))
        deliver "$night" "SELECT id FROM generate_series(1::bigint, $newest) id WHERE $night = 0 OR id > $newest - $NIGHT_ROWS / 2
                          OR id > $newest - 5.5 * $NIGHT_ROWS AND hashint8(id + $night * $KEYS) % 10 = 0"
        ours+=("$(time_ms "CALL warehouse_run($(day "$night"))")")
        theirs+=("$(time_ms "INSERT INTO twin AS t $ROWS $(day "$night") ORDER BY id ON CONFLICT ($2) DO UPDATE
            SET (status, amount, note, opened) = (excluded.status, excluded.amount, excluded.note, excluded.opened)
            WHERE t IS DISTINCT FROM excluded")")
    done
    same "$1" "$(digest orders)" "$(digest twin)"
    report "first build, $KEYS keys, $1" "${ours[0]}" "ON CONFLICT" "${theirs[0]}"
    report "a night of $NIGHT_ROWS rows, $1" "$(least "${ours[@]:1}")" "ON CONFLICT" "$(least "${theirs[@]:1}")"
}

bench_cluster "$@"
nights "one table" id
nights "day partitions" id,opened 'PARTITION BY RANGE (opened)'
