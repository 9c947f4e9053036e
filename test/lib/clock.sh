# shellcheck shell=bash
# A server whose clock a test sets, so that "CALL warehouse_run()" and the status see the night
# that the data belongs to.  Source it after tap.sh.

# set_clock TIME: the clock runs on from there.  Only ever move it forward.
set_clock() {
    printf '%+d\n' $(($(date -u -d "$1" +%s) - $(date +%s))) > "$SCRATCH/clock.new"
    chmod a+r "$SCRATCH/clock.new"
    mv "$SCRATCH/clock.new" "$SCRATCH/clock"
}

# start_clock TIME: restarts psql's default cluster at that time, or leaves the reason in CLOCK_PROBLEM.
start_clock() {
    CLOCK_PROBLEM='the clock is not loaded beside AddressSanitizer'
    [ "${CHECKER:-}" != sanitizers ] || return 0
    CLOCK_PROBLEM=''
    "${CC:-cc}" -shared -fPIC "$ROOT/test/lib/clock.c" -o "$SCRATCH/clock.so"
    chmod a+rx "$SCRATCH/clock.so"
    set_clock "$1"
    as_server env LD_PRELOAD="$SCRATCH/clock.so" CLOCK_FILE="$SCRATCH/clock" \
        pg_ctl restart -s -w -t 300 -D "$PGHOST" -l "$PGHOST.log" ||
        die "the server did not start: $(tail -n 5 "$PGHOST.log")"
}

# with_clock FUNCTION
with_clock() {
    if [ -z "$CLOCK_PROBLEM" ]; then "$1"; else skip "$CLOCK_PROBLEM"; fi
}

# A line "table day checksum" for each day of each daily model.
daily_checksums() {
    sql << 'SQL' | sort
SELECT format($$SELECT %L || ' ' || %I::text::date || ' ' || md5(string_agg(t::text, '' ORDER BY t::text))
                FROM %1$s t GROUP BY %2$I$$, target::regclass, day_column)
FROM warehouse_catalog.models WHERE kind = 'daily' \gexec
SQL
}

not_fresh() {
    sql -c "SELECT target, state, detail FROM warehouse_catalog.status WHERE state <> 'fresh'"
}

# night_after DAY: runs it as the schedule would, with no arguments.  Prints the days of daily
# models that it built again without changing them, and the tables that are not fresh afterwards.
night_after() {
    set_clock "$1 02:00 UTC 1 day"
    daily_checksums > "$SCRATCH/checksums"
    sql -c 'SET client_min_messages = warning' -c 'CALL warehouse_run()' 2>&1
    daily_checksums | comm -3 - "$SCRATCH/checksums" | awk '{ print $1, $2 }' | sort -u > "$SCRATCH/changed"
    sql -F ' ' -c "SELECT r.target, day FROM warehouse_catalog.runs r
                   JOIN warehouse_catalog.models m ON m.target::oid = r.target
                   WHERE kind = 'daily' AND reason <> 'missing' AND started_at > date '$1' + 1" |
        sort | comm -23 - "$SCRATCH/changed"
    not_fresh
}
