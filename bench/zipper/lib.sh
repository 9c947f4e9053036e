# shellcheck shell=bash
# What the zipper benchmarks share.  Ours is the table "zip"; "by_hand" is its twin.

RUNS=${RUNS:-2}
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/bench.sh"

KEYS=${KEYS:-1000000}

load_helpers() {
    sql -f "$ROOT/bench/zipper/data.sql" -f "$ROOT/bench/zipper/by_hand.sql"
    day=2024-01-01
}

next_day() {
    day=$(sql -c "SELECT date '$day' + 1")
}

digest() {
    sql -c "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM $1 t"
}

same_tables() {
    same "$1" "$(digest zip)" "$(digest "${2:-by_hand}")"
}

# make_twin KEY-COLUMNS
make_twin() {
    sql -c "DROP TABLE IF EXISTS by_hand" -c "CREATE TABLE by_hand WITH (fillfactor = 90) AS TABLE zip" \
        -c "ALTER TABLE by_hand ADD PRIMARY KEY ($1, start_dt)" -c "VACUUM ANALYZE zip, by_hand"
}

# timed TABLE STATEMENTS: one transaction, in a connection that has read the table and its index.
timed() {
    time_ms "BEGIN; $2; COMMIT" "LOAD 'warehouse'; SET max_parallel_workers_per_gather = 0;
        SELECT count(ctid) FROM $1; SET enable_seqscan = off; SELECT count(*) FROM $1; RESET ALL"
}

# nights JOB PREPARE FORM...: each night, PREPARE loads a new $day, and both tables merge it.
# The forms of SQL take turns; DAY in one stands for the day.
nights() {
    local job=$1 prepare=$2 run form ours=() theirs=()

    shift 2
    for ((run = 0; run < RUNS; run++)); do
        for form; do
            next_day
            "$prepare"
            ours+=("$(timed zip "SELECT zip_merge('zip', '$day')")")
            theirs+=("$(timed by_hand "$(sql -c "SELECT ${form//DAY/\'$day\'}")") ${form%%(*}")
        done
    done
    same_tables "$job"
    report_fastest "$job" "$(least "${ours[@]}")" "${theirs[@]}"
}

# report_fastest JOB OUR-MS "MS NAME"...
report_fastest() {
    local best

    best=$(least "${@:3}")
    report "$1" "$2" "${best#* }" "${best%% *}"
}
