#!/usr/bin/env bash
# Zipper merges and rollbacks of 1M keys, beside the fastest hand-written SQL.
set -euo pipefail
# shellcheck source=bench/zipper/lib.sh
. "$(dirname "$0")/zipper/lib.sh"


bench_cluster
load_helpers
columns=$(sql -c "SELECT columns_of('')")

first_load() {
    local rows="SELECT $columns, dt AS start_dt, date '9999-12-31' AS end_dt FROM changes WHERE dt = '$day'"
    local ours indexed_first indexed_after

    sql -c "CALL add_partition('changes', '$day')" \
        -c "INSERT INTO changes SELECT c.* FROM some_keys($KEYS, $KEYS, 1) id, customer(id, 1, '$day') c" \
        -c "VACUUM ANALYZE changes"
    ours=$(RUNS=3 best_ms "SELECT zip_merge('zip', '$day')" \
        "DROP TABLE IF EXISTS zip; SELECT zip_define('zip', 'changes', '{id}'); CHECKPOINT")
    indexed_first=$(RUNS=3 best_ms "INSERT INTO by_hand $rows ORDER BY id" \
        "DROP TABLE IF EXISTS by_hand; CREATE TABLE by_hand (LIKE zip INCLUDING ALL) WITH (fillfactor = 90); CHECKPOINT")
    indexed_after=$(RUNS=3 best_ms "CREATE TABLE by_hand WITH (fillfactor = 90) AS $rows;
                             ALTER TABLE by_hand ADD PRIMARY KEY (id, start_dt)" "DROP TABLE by_hand; CHECKPOINT")
    same_tables "first load"
    report "first load" "$ours" "load, then add the key" "$indexed_after"
    report "first load" "$ours" "INSERT in key order" "$indexed_first"
    sql -c "DROP TABLE zip, by_hand, changes_20240101"
}

load_changes() {
    sql -c "CALL add_changes('$day', $changes, $KEYS)" -c "VACUUM changes_${day//-/}"
}

load_snapshot() {
    sql -c "CALL add_snapshot('$day', 'by_hand')" -c "VACUUM ANALYZE snapshots_${day//-/}"
}

rewrite() {
    local ours theirs

    next_day
    load_changes
    theirs=$(timed by_hand "$(sql -c "SELECT changes_by_rewrite('$day')")")
    ours=$(timed zip "SELECT zip_merge('zip', '$day')")
    same_tables rewrite rewritten
    sql -c "DROP TABLE rewritten" -c "$(sql -c "SELECT changes_by_probe('$day')")"
    report "$changes changes" "$ours" "rewrite, as in Hive" "$theirs"
}

# Too short to time singly, so 50 nights run in one connection.
small_nights() {
    local first=$day days ours theirs

    days="generate_series(1, 50) n, LATERAL (SELECT date '$first' + n) d (day)"
    sql <<< "SELECT format('CALL add_changes(%L, 10, 1000)', day) FROM $days \gexec"
    ours=$(time_ms "$(sql -c "SELECT format('SELECT zip_merge(''zip'', %L);', day) FROM $days")")
    theirs=$(time_ms "$(sql -c "SELECT changes_by_probe(day) || ';' FROM $days")")
    day=$(sql -c "SELECT date '$first' + 50")
    same_tables "ten changes"
    report "10 changes, 50 nights" "$ours" changes_by_probe "$theirs"
}

catch_up() {
    local run night statements ours=() theirs=()

    for ((run = 0; run < RUNS; run++)); do
        statements=
        for ((night = 0; night < 30; night++)); do
            next_day
            load_changes
            statements+="$(sql -c "SELECT changes_by_probe('$day')");"
        done
        ours+=("$(timed zip "SELECT zip_merge('zip', '$day')")")
        theirs+=("$(timed by_hand "$statements") 30 x changes_by_probe")
    done
    same_tables "catch-up"
    report_fastest "30 missed days of $changes changes" "$(least "${ours[@]}")" "${theirs[@]}"
}

rollbacks() {
    local run form ours=() theirs=()

    for ((run = 0; run < RUNS; run++)); do
        for form in rollback_in_two_scans rollback_in_one_scan; do
            day=$(sql -c "SELECT date '$day' - 1")
            ours+=("$(timed zip "SELECT zip_rollback('zip', '$day')")")
            theirs+=("$(timed by_hand "$(sql -c "SELECT $form('$day')")") $form")
        done
    done
    same_tables rollback
    report_fastest "rollback of a day" "$(least "${ours[@]}")" "${theirs[@]}"
}

first_load

sql -c "CALL create_zipper('zip', $KEYS)" \
    -c "SELECT FROM zip_define('zip', 'snapshots', '{id}', mode => 'snapshot')" > /dev/null
make_twin id
nights "snapshot, 1% changed" load_snapshot "snapshot_by_full_join(DAY)" "snapshot_by_two_joins(DAY)"
rollbacks

sql -c "DROP TABLE snapshots" -c "SELECT FROM zip_define('zip', 'changes', '{id}')" > /dev/null
changes=$((KEYS / 100))
nights "$changes changes" load_changes "changes_by_join(DAY)" "changes_by_probe(DAY)"
rewrite
changes=$((KEYS / 10))
nights "$changes changes" load_changes "changes_by_join(DAY)" "changes_by_probe(DAY)"
changes=$((KEYS / 100))
catch_up
small_nights
