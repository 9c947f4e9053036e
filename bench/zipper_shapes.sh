#!/usr/bin/env bash
# Zippers of other shapes: change logs, late days, other keys, wide rows, long histories.
set -euo pipefail
# shellcheck source=bench/zipper/lib.sh
. "$(dirname "$0")/zipper/lib.sh"

bench_cluster
load_helpers
sql -f "$ROOT/bench/zipper/shapes.sql"

change_log() {
    local ours theirs

    sql -c "CALL create_log($KEYS)" -c "VACUUM ANALYZE log"
    ours=$(best_ms "SELECT zip_merge('zip', '2024-02-29')" "DROP TABLE IF EXISTS zip;
        SELECT zip_define('zip', 'log', '{id}', changed_at => 'at', grain => 'instant'); CHECKPOINT")
    theirs=$(best_ms "$(sql -c "SELECT history_by_windows()")" "DROP TABLE IF EXISTS by_hand; CHECKPOINT")
    same_tables "change log"
    report "instant grain, log of $KEYS rows" "$ours" "window functions" "$theirs"
    sql -c "DROP TABLE zip, by_hand, log"
}

late_day() {
    local night run ours=() theirs=()

    sql -c "CALL create_zipper('zip', $KEYS)" -c "SELECT FROM zip_define('zip', 'changes', '{id}')"
    for ((night = 0; night < 30 + RUNS; night++)); do
        next_day
        [ "$night" -lt "$RUNS" ] || sql -c "CALL add_changes('$day', $KEYS / 100, $KEYS)"
    done
    sql -c "VACUUM changes" -c "SELECT FROM zip_merge('zip', '$day')"
    make_twin id
    for ((run = RUNS; run > 0; run--)); do
        day=$(sql -c "SELECT date '2024-01-01' + $run")
        sql -c "CALL add_changes('$day', $KEYS / 100, $KEYS)"
        ours+=("$(timed zip "SELECT zip_merge('zip', '$day')")")
        theirs+=("$(timed by_hand "$(sql -c "SELECT splice_by_windows('$day')")") splice_by_windows")
    done
    same_tables "late day"
    report_fastest "late day under 30 merged ones" "$(least "${ours[@]}")" "${theirs[@]}"
    sql -c "DROP TABLE zip, by_hand, changes"
}

load_shape() {
    sql -c "CALL add_shape_day('$day', '$mode')" -c "VACUUM ANALYZE source_${day//-/}"
}

# shape NAME KEYS KEY-COLUMNS KEY-EXPRESSIONS MORE-COLUMNS
shape() {
    local mode arguments

    sql -c "CALL create_shape($2, \$\$$4\$\$, $5)"
    arguments="DAY, 'source', '$3', columns_of('', 'source')"
    day=2024-01-01
    sql -c "SELECT FROM zip_merge(zip_define('zip', 'source', '{$3}', mode => 'snapshot'), '$day')"
    make_twin "$3"
    mode=snapshot
    nights "$1: snapshot" load_shape "snapshot_by_full_join($arguments)"
    sql -c "SELECT FROM zip_define('zip', 'source', '{$3}')"
    mode=changes
    next_day
    load_shape
    sql -c "SELECT FROM zip_merge('zip', '$day')" -c "$(sql -c "SELECT changes_by_probe(${arguments//DAY/\'$day\'})")"
    nights "$1: changes" load_shape "changes_by_probe($arguments)"
    sql -c "DROP TABLE zip, by_hand, source CASCADE"
}

long_history() {
    local ours theirs days="generate_series(1, 50) n, LATERAL (SELECT date '2024-01-01' + n) d (day)"

    sql -c "CALL create_long_history(20, 10000)" -c "SELECT FROM zip_define('zip', 'source', '{id}', day_column => 'dt')"
    make_twin id
    ours=$(time_ms "$(sql -c "SELECT format('SELECT zip_merge(''zip'', %L);', day) FROM $days")")
    theirs=$(time_ms "$(sql -c "SELECT changes_by_probe(day, 'source', 'id', 'id, level') || ';' FROM $days")")
    same_tables "long history"
    report "20 keys of 10,000 versions, 50 nights" "$ours" changes_by_probe "$theirs"
    sql -c "DROP TABLE zip, by_hand, source"
}

check() {
    local query

    sql -c "CALL create_unchecked($KEYS * 10)" -c "VACUUM ANALYZE zip"
    query=$(sql -c "SELECT check_by_windows()")
    same check "$(sql -c "SELECT count(*) FROM zip_check('zip')")" "$(sql -c "$query")"
    report "zip_check, $((KEYS * 10)) rows" "$(best_ms "SELECT * FROM zip_check('zip')")" \
        "window function" "$(best_ms "$query")"
}

for job in ${JOBS:-change_log late_day keys wide long_history check}; do
    case $job in
        keys)
            shape "text key" $((KEYS / 4)) id "'customer-' || md5(n::text) AS id" 0
            shape "uuid key" $((KEYS / 4)) id "md5(n::text)::uuid AS id" 0
            shape "composite key" $((KEYS / 4)) "shop, id" "'shop ' || n % 100 AS shop, n / 100 AS id" 0
            ;;
        wide) shape "100 columns" $((KEYS / 10)) id "n AS id" 82 ;;
        *) "$job" ;;
    esac
done
