#!/usr/bin/env bash
# Overwriting a day against hand-written SQL, and creating and expiring against pg_partman.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

ROWS=${ROWS:-1000000}
PARTITIONS=${PARTITIONS:-1000}
SIZES=${SIZES:-10 100 1000 10000}
JOBS=${JOBS:-large small changed many upkeep}

need_extensions partman
bench_cluster "max_locks_per_transaction = 256"

COLUMNS_SQL="id bigint NOT NULL, user_id integer, amount numeric(12, 2), status text, note text"

# new_table NAME: partitioned by day, with two indexes.
new_table() {
    echo "DROP TABLE IF EXISTS $1;
        CREATE TABLE $1 ($COLUMNS_SQL, dt date NOT NULL) PARTITION BY RANGE (dt);
        CREATE UNIQUE INDEX ON $1 (id, dt); CREATE INDEX ON $1 (user_id)"
}

# new_source NAME ROWS
new_source() {
    sql -c "CREATE TABLE $1 ($COLUMNS_SQL)" -c "INSERT INTO $1
        SELECT i, abs(hashint4(i)) % 200000, i % 99991 / 100.0,
               (ARRAY['paid', 'sent', 'done'])[i % 3 + 1], md5(i::text)
        FROM generate_series(1, $2) i" -c "VACUUM ANALYZE $1"
}

digest() {
    sql -c "SELECT count(*), sum(hashtext(t::text)) FROM $1 t"
}

large() {
    local insert="INSERT INTO orders SELECT *, '2024-09-23' FROM source"
    local reset="VACUUM orders; CHECKPOINT" ours deleting truncating result

    new_source source "$ROWS"
    sql -c "$(new_table orders)" -c "SELECT partition_create('orders', '2024-09-23')" \
        -c "$insert" > /dev/null
    truncating=$(best_ms "BEGIN; TRUNCATE orders_p20240923; $insert; COMMIT" "$reset")
    deleting=$(best_ms "BEGIN; DELETE FROM orders WHERE dt = '2024-09-23'; $insert; COMMIT" "$reset")
    result=$(digest orders)
    ours=$(best_ms "SELECT partition_overwrite('orders', 'TABLE source', '2024-09-23')" "$reset")
    same "overwrite" "$(digest orders)" "$result"
    same "dead rows" "$(sql -c 'ANALYZE orders_p20240923' \
        -c "SELECT pg_stat_get_dead_tuples('orders_p20240923'::regclass)")" 0
    report "overwrite a day of $ROWS rows" "$ours" "DELETE + INSERT" "$deleting"
    report "overwrite a day of $ROWS rows" "$ours" "TRUNCATE + INSERT" "$truncating"
}

# repeated COUNT STATEMENT
repeated() {
    local i

    for ((i = 0; i < $1; i++)); do echo "$2;"; done
}

# overwrites_ms TABLE SOURCE: 100 of them, after one that warms the connection.
overwrites_ms() {
    local call="SELECT partition_overwrite('$1', 'TABLE $2', '2020-01-15')"

    best_ms "$(repeated 100 "$call")" "VACUUM FULL $1_p20200115; $call"
}

small() {
    local rows by_hand ours theirs result

    for rows in $SIZES; do
        new_source "source_$rows" "$rows"
        sql -c "$(new_table small)" -c "SELECT partition_create('small', '2020-01-15')" > /dev/null
        by_hand="BEGIN; DELETE FROM small WHERE dt = '2020-01-15';
            INSERT INTO small SELECT *, '2020-01-15' FROM source_$rows; COMMIT"
        theirs=$(best_ms "$(repeated 100 "$by_hand")" "VACUUM FULL small_p20200115; $by_hand")
        result=$(digest small)
        ours=$(overwrites_ms small "source_$rows")
        same "small overwrite" "$(digest small)" "$result"
        report "100 overwrites of $rows rows" "$ours" "DELETE + INSERT" "$theirs"
    done
}

# Above, every row comes back as it was.  Here none does.
changed() {
    local rows by_hand call ours theirs result

    for rows in 100 1000; do
        new_source "even_$rows" "$rows"
        new_source "odd_$rows" "$rows"
        sql -c "UPDATE odd_$rows SET amount = amount + 1" -c "VACUUM FULL odd_$rows" \
            -c "$(new_table small)" -c "SELECT partition_create('small', '2020-01-15')" > /dev/null
        by_hand="BEGIN; DELETE FROM small WHERE dt = '2020-01-15';
            INSERT INTO small SELECT *, '2020-01-15' FROM even_$rows; COMMIT"
        call="SELECT partition_overwrite('small', 'TABLE even_$rows', '2020-01-15')"
        theirs=$(best_ms "$(repeated 50 "${by_hand/even/odd}; $by_hand")" "VACUUM FULL small_p20200115; $by_hand")
        result=$(digest small)
        ours=$(best_ms "$(repeated 50 "${call/even/odd}; $call")" "VACUUM FULL small_p20200115; $call")
        same "changing overwrite" "$(digest small)" "$result"
        report "100 overwrites of $rows changed rows" "$ours" "DELETE + INSERT" "$theirs"
    done
}

many() {
    local count

    new_source day_source 100
    for count in 30 3000; do
        sql -c "$(new_table "days_$count")" > /dev/null
        sql > /dev/null <<< "SELECT format('SELECT partition_create(''days_$count'', %L, %L)', first,
                least(first + 499, date '2020-01-01' + $count - 1))
            FROM generate_series(0, $count - 1, 500) i, LATERAL (SELECT date '2020-01-01' + i) d (first)
            \\gexec"
    done
    report "100 overwrites among 3000 partitions" "$(overwrites_ms days_3000 day_source)" \
        "among 30" "$(overwrites_ms days_30 day_source)"
}

partition_count() {
    sql -c "SELECT count(*) FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
        WHERE inhparent = 'events'::regclass AND pg_get_expr(relpartbound, c.oid) <> 'DEFAULT'"
}

sum() {
    awk "BEGIN { print $1 + $2 }"
}

# Both sides start with today's partition and tomorrow's, and end with them.
upkeep() {
    local first="current_date - $PARTITIONS" run create=() expire=() their_create=() their_expire=()

    have_extension pg_partman || die "pg_partman is missing"
    sql -c 'CREATE SCHEMA partman' -c 'CREATE EXTENSION pg_partman SCHEMA partman'
    local kind="p_type => 'native', p_interval => 'daily'"
    [[ $(sql -c "SELECT extversion FROM pg_extension WHERE extname = 'pg_partman'") = 4.* ]] ||
        kind="p_interval => '1 day'"

    for ((run = 0; run < RUNS; run++)); do
        create+=("$(time_ms "SELECT partition_create('events', $first, current_date - 1)" \
            "$(new_table events); SELECT partition_create('events', current_date, current_date + 1);
            CHECKPOINT")")
        same "partitions made" "$(partition_count)" $((PARTITIONS + 2))
        expire+=("$(time_ms "SELECT partition_retain('events', 0)" CHECKPOINT)")
        same "partitions left" "$(partition_count)" 2

        # Its default partition would only slow it down.
        their_create+=("$(time_ms "SELECT partman.create_partition_time('public.events',
                ARRAY(SELECT generate_series($first, current_date - 1, interval '1 day')))" \
            "$(new_table events); DELETE FROM partman.part_config;
            SELECT partman.create_parent('public.events', 'dt', $kind, p_premake => 1,
                p_start_partition => current_date::text); DROP TABLE events_default; CHECKPOINT")")
        same "pg_partman's partitions made" "$(partition_count)" $((PARTITIONS + 2))
        their_expire+=("$(time_ms "SELECT partman.drop_partition_time('public.events', '0 days',
            p_keep_table => false)" CHECKPOINT)")
        same "pg_partman's partitions left" "$(partition_count)" 2
    done
    report "create $PARTITIONS partitions" "$(least "${create[@]}")" pg_partman \
        "$(least "${their_create[@]}")"
    report "expire $PARTITIONS partitions" "$(least "${expire[@]}")" pg_partman \
        "$(least "${their_expire[@]}")"
    report "create and expire $PARTITIONS partitions" \
        "$(sum "$(least "${create[@]}")" "$(least "${expire[@]}")")" pg_partman \
        "$(sum "$(least "${their_create[@]}")" "$(least "${their_expire[@]}")")"
}

for job in $JOBS; do "$job"; done
