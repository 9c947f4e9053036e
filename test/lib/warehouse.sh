# shellcheck shell=bash
# Builds the warehouse of warehouse.sql, runs its nights and describes what it holds.
# Source it after cluster.sh or tap.sh.  Each function works on psql's default database.

# The last night of warehouse_with_history, counted from 1.
HISTORY=8

# day_of NIGHT: an SQL expression.
day_of() {
    echo "date '2024-03-01' + $1"
}

# warehouse_create DATABASE USERS [OPTION]: owned by "etl", who is no superuser and becomes psql's default.
warehouse_create() {
    sql -U postgres -d postgres -c 'CREATE ROLE etl LOGIN CREATEDB' -c "CREATE DATABASE $1 OWNER etl ${3:-}"
    export PGUSER=etl PGDATABASE=$1
    quietly -v users="$2" -f "${WAREHOUSE_SQL:-$ROOT/test/lib/warehouse.sql}"
}

quietly() {
    sql -o /dev/null -c 'SET client_min_messages = warning' "$@"
}

# night NIGHT
night() {
    quietly -c "CALL live.night($(day_of "$1"))"
}

# problems NIGHT: nothing if all is well.  An error counts as a problem.
problems() {
    sql -c "SELECT live.problems($(day_of "$1"))" 2>&1
}

# Ends with work in hand: a day that a check held back, and a change that no run has seen.
warehouse_with_history() {
    local n

    warehouse_create "$@"
    for ((n = 1; n <= HISTORY; n++)); do night "$n"; done
    ! quietly -c "CALL warehouse_run($(day_of "$n"), targets => '{ads.funnel}')" 2> /dev/null ||
        die "a day with no input was built"
    quietly -c "SELECT partition_overwrite('ods.orders',
                    'SELECT 1 AS id, 9 AS status, \$1 AS opened', $(day_of 3))"
}

# digest_of CONDITION: the name, row count and a hash of each table "c" that meets it.
digest_of() {
    sql << SQL
SELECT format('SELECT %1\$L, count(*), sum(hashtextextended(t::text, 0)) FROM %1\$s t', c.oid::regclass)
FROM pg_class c WHERE relkind = 'r' AND $1 ORDER BY c.oid::regclass::text COLLATE "C" \gexec
SQL
}

user_tables() {
    digest_of "relnamespace::regnamespace::text !~ '^(pg_|information_schema|warehouse_catalog)'"
}

# Filters user_tables for comparing with 0.1.0, whose upserts kept no origins and whose topics fewer sums.
as_released() {
    grep -v -e '_origins|' -e '_daily_sums|'
}

released_tables() {
    user_tables | as_released
}

# The tables of the catalog but for those that are not dumped: error texts, proofs, a cache's stamp and Citus's copies.
catalog_tables() {
    digest_of "relnamespace = 'warehouse_catalog'::regnamespace
               AND relname !~ '^step_errors\$|^proofs\$|^calendar_version\$|_copy\$'"
}

# All that does not depend on when, or in how many attempts, the nights ran.
contents() {
    user_tables
    sql -c 'SELECT target::text, day, built_at IS NOT NULL, fingerprint, expired
            FROM warehouse_catalog.ledger ORDER BY 1, 2' \
        -c 'SELECT target::text, day, state FROM warehouse_catalog.marks ORDER BY 1, 2' \
        -c 'SELECT * FROM warehouse_catalog.calendar_amendments ORDER BY 1, 2'
}

# What the newest run did, and why.
last_run() {
    sql -c 'SELECT target, day, outcome, reason, rows FROM warehouse_catalog.runs
            WHERE run_started_at = (SELECT max(run_started_at) FROM warehouse_catalog.runs)
            ORDER BY target::text, day, started_at'
}

# differences GOT EXPECTED: nothing if they are equal and not empty.
differences() {
    [ -n "$2" ] || echo "nothing to compare"
    diff <(echo "$1") <(echo "$2") || true
}

# A query that lists what a session may have left behind.  Run it in that session, if it lives.
# shellcheck disable=SC2034
LEFTOVERS="
    SELECT 'lock: ' || locktype FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE backend_type = 'client backend' AND locktype IN ('advisory', 'object')
       OR pid = pg_backend_pid() AND relation >= 16384
    UNION ALL SELECT 'table: ' || relname FROM pg_class WHERE relpersistence <> 'p'
    UNION ALL SELECT 'file: ' || name FROM pg_tablespace t, pg_ls_tmpdir(t.oid) WHERE spcname <> 'pg_global'"

# temporary_files FOLDER: unlike pg_ls_tmpdir, also those that parallel workers share.
temporary_files() {
    find -L "$1" -path '*/pgsql_tmp/*'
}

# timed_night NIGHT: prints the milliseconds that it took.
timed_night() {
    LC_ALL=C sql -c 'SET client_min_messages = warning' -c '\timing on' -c "CALL live.night($(day_of "$1"))" |
        awk '/^Time: / { print int($2) + 1 }'
}

# next_night: runs the night after the history, and describes the result even if it failed.
next_night() {
    night $((HISTORY + 1)) || true
    last_run
    contents
}

# Enough users for days to be swapped in rather than deleted and inserted, and
# little enough memory for the work to spill.
# shellcheck disable=SC2034
BUSY_USERS=700 BUSY_SETTINGS=("fsync = off" "work_mem = 64kB" "maintenance_work_mem = 1MB" "jit = off")

on_undisturbed() {
    PGHOST=$SCRATCH/undisturbed "$@"
}

# same_as_undisturbed FUNCTION DESCRIPTION
same_as_undisturbed() {
    is "$(differences "$("$1")" "$(on_undisturbed "$1")")" '' "$2"
}
