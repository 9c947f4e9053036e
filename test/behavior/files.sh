#!/usr/bin/env bash
# Spill files and memory of large groups, and stored values on their way through COPY and pg_dump.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start files "fsync = off" "jit = off" "work_mem = 1MB" "parallel_setup_cost = 0" "log_temp_files = 0"
new_database files
as_server mkdir "$SCRATCH/space"
sql << SQL
CREATE TABLESPACE space LOCATION '$SCRATCH/space';
-- Each of 300,000 users has events 0 to 3 on successive days, but every third one starts with 3.
CREATE UNLOGGED TABLE events AS
SELECT u, date '2024-01-01' + n AS day, (n + CASE WHEN u % 3 = 0 THEN 3 ELSE 0 END) % 4 AS e
FROM generate_series(0, 3) AS n, generate_series(1, 300000) AS u;
ANALYZE events;
SQL

funnel="funnel('3 days', u, day, e = 0, e = 1, e = 2, e = 3)"
counts='{300000,300000,300000,200000}'
files="SELECT count(*) FROM (SELECT pg_ls_dir('base/pgsql_tmp', true, false) UNION ALL
    SELECT pg_ls_dir(format('%s/%s/pgsql_tmp', '$SCRATCH/space', pg_ls_dir('$SCRATCH/space')), true, false)) AS f"

# files_after STATEMENT...: what is left in the same connection, whether or not they fail.
files_after() {
    printf '%s;\n' "$@" "$files" | sql -v ON_ERROR_STOP=0 2> "$SCRATCH/errors" | tail -n 1
}

is "$(sql -c "SELECT $funnel FROM events")" "$counts" "a funnel large enough to be finished by workers"
is "$(sql -c "SELECT string_agg(users::text, ' ') FROM unnest((SELECT cohort_retention(u, day + u % 2, 'day', 1) FROM events))")" \
    "150000 150000 150000 150000" "and a cohort table"
# Users take 1 to 7 days for each step, so 4 days in the median of any segment.
is "$(sql -c "SELECT string_agg(concat_ws(' ', segment, users, median_time), ', ') FROM unnest((
    SELECT funnel_by(nullif(u % 3, 2), NULL, u, date '2024-01-01' + (day - '2024-01-01') * (1 + u % 7), e = 0, e = 1, e > 1)
    FROM events)) WHERE step = 3")" "0 100000 8 days, 1 100000 8 days, 100000 8 days" "and a breakdown with its medians"
is "$(sql -c "SELECT string_agg(concat(path, users), ' ') FROM unnest((SELECT paths(u, day, e, true, 2, NULL) FROM events))")" \
    "{0}200000 {0,1}200000 {3}100000 {3,0}100000" "and paths"
contains "$(cat "$SCRATCH/files.log")" ".warehouse/" "workers hand their rows over in files"
for setting in "parallel_leader_participation = off" "max_parallel_workers = 0" "max_parallel_workers_per_gather = 0" \
    "work_mem = '1GB'" "temp_tablespaces = space"; do
    is "$(sql -c "SET $setting" -c "SELECT $funnel FROM events" -c "$files" | xargs)" "$counts 0" "with $setting"
done

is "$(sql -c BEGIN -c "SELECT $funnel FROM events" -c "SELECT count(*) FROM pg_ls_dir('base/pgsql_tmp') AS d,
    pg_ls_dir('base/pgsql_tmp/' || d)" | xargs)" "$counts 0" "files go with their query, not its transaction"

failing="SELECT funnel('3 days', u, day, e = 0, 1 / (300000 - u + (date '2024-01-04' - day)) >= 0) FROM events"
is "$(files_after "SET parallel_leader_participation = off" "$failing")" 0 "an error in a worker leaves no file"
contains "$(cat "$SCRATCH/errors")" "division by zero" "and is reported"
is "$(files_after BEGIN "SET LOCAL temp_tablespaces = space" "SAVEPOINT s" "$failing" "ROLLBACK TO s" COMMIT)" 0 \
    "nor does one that is caught, in another tablespace"
is "$(files_after "SET enable_hashagg = off" "SET parallel_leader_participation = off" \
    "SELECT $funnel FROM events GROUP BY e LIMIT 1")" 0 "nor a LIMIT"
is "$(files_after "SET statement_timeout = '20ms'" "SELECT $funnel FROM events, generate_series(1, 1000)" \
    "RESET statement_timeout")" 0 "nor a cancelled query"
contains "$(cat "$SCRATCH/errors")" "statement timeout" "which does stop"
is "$(files_after "SET temp_file_limit = '1MB'" "SELECT $funnel FROM events")" 0 "nor temp_file_limit"
contains "$(cat "$SCRATCH/errors")" "temp_file_limit" "which is obeyed"
is "$(grep -c 'WARNING' "$SCRATCH/files.log" || true)" 0 "no resource was reported as leaked"

# growth_mb QUERY: how far a serial run raises the peak of its process.
growth_mb() {
    local peak="SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::int / 1024"

    sql -c "SET max_parallel_workers_per_gather = 0" -c "SELECT count(*) FROM events" -c "$peak" \
        -c "SELECT count(*) FROM ($1) AS q WHERE q::text <> ''" -c "$peak" | xargs | awk '{ print $4 - $2 }'
}

# Each of these would take over 50 MB in memory.
if [ -f /proc/self/status ] && [ -z "${BUILD_NAME:-}" ]; then
    rows='events, generate_series(1, 3) AS copy'
    is "$(($(growth_mb "SELECT $funnel FROM $rows") < 16))" 1 "many users stay near work_mem"
    is "$(($(growth_mb "SELECT $funnel FROM $rows GROUP BY u % 100 = 0, e, copy") < 16))" 1 "so do many groups"
    is "$(($(growth_mb "SELECT ${funnel/u,/1,} FROM $rows") < 16))" 1 "and a single user"
    is "$(($(growth_mb "SELECT cohort_retention(u, day, 'day', 3) FROM $rows") < 16))" 1 "and cohorts"
    by="funnel_by(day, NULL, u, day, true, true, true, true)"
    is "$(($(growth_mb "SELECT $by FROM events") < 16))" 1 "and the times of a breakdown"
    is "$(($(growth_mb "SELECT ${by/ u,/ 1,} FROM events") < 16))" 1 "and a single user's entries"
    is "$(($(growth_mb "SELECT paths(u, day, CASE e WHEN 0 THEN '' ELSE repeat(u::text, 9) END, e = 0, 1, NULL) FROM events") < 16))" 1 \
        "and names that are on no path"
fi

sql << 'SQL'
DROP TABLE events;
CREATE TABLE stored AS
SELECT trail_agg(at, n % 300) AS trail, dayset_agg(at::date) AS days
FROM generate_series(1, 20000) AS n, LATERAL (SELECT timestamp '1990-01-01' + n * n * interval '1.001 s' AS at) AS t
GROUP BY width_bucket(ln(n), 0, 10, 10);
INSERT INTO stored VALUES ('{}', '{}');
CREATE TABLE copied (LIKE stored);
SQL
digest() {
    sql -c "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM $1 AS t"
}
expected=$(digest stored)
sql -c 'COPY stored TO STDOUT (FORMAT binary)' | sql -c 'COPY copied FROM STDIN (FORMAT binary)'
is "$(digest copied)" "$expected" "binary round trip"

# receive COLUMN HEX: the error from taking these bytes as binary input.
receive() {
    sql -c "COPY (SELECT '\\x$2'::bytea) TO STDOUT (FORMAT binary)" |
        sql -v VERBOSITY=verbose -c "COPY copied ($1) FROM STDIN (FORMAT binary)" 2>&1 || true
}
contains "$(receive trail 0200)" "22P03: damaged value of type trail" "binary input checks the version"
contains "$(receive trail 0102110600000000000000000001000001)" "out of order" "and the order of events"
contains "$(receive days 010000000000)" "22P03: damaged value of type dayset" "and the blocks of a dayset"

createdb restored
pg_dump | sql -d restored > /dev/null
is "$(PGDATABASE=restored digest stored)" "$expected" "dump and restore"
done_testing
