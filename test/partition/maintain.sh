#!/usr/bin/env bash
# partition_maintain, on a server with a small lock table.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start maintain "fsync = off" "max_connections = 10" "max_locks_per_transaction = 20"
new_database maintain

# A zone where it is about noon, so that the day cannot end during the test.
export PGTZ
PGTZ=$(sql -c "SELECT 'NOON' || extract(hour FROM now()) - 12")

span() {
    sql -c "SELECT min(first_day) - current_date, max(last_day) - current_date, count(*)
        FROM partition_list('$1')"
}

# days TABLE FIRST LAST: a row for each, counted from today.
days() {
    sql > /dev/null <<< "SELECT format('SELECT partition_overwrite(''$1'', ''SELECT 1 AS id'', %L)',
        current_date + i) FROM generate_series($2, $3) i \\gexec"
}

new_table() {
    sql -c "CREATE TABLE $1 (id integer, note text, dt date, PRIMARY KEY (id, dt)) PARTITION BY RANGE (dt)" \
        -c "SELECT partition_define('$1', $2)" > /dev/null
}

maintain() {
    sql "$@" -c 'CALL partition_maintain()' 2>&1 || true
}

new_table stalled "keep_days => 2"
new_table daily "keep_days => 2"
new_table monthly "'month', premake => 2"
days stalled -9 -8
days daily -5 -1
output=$(maintain)
contains "$output" 'ERROR:  could not maintain the partitions of stalled' "a failure is raised at the end"
is "$(span stalled)" "-9|3|6" "the guard keeps its rows, and its partitions are made all the same"
is "$(span daily)" "-2|3|6" "the next table is premade and retained"
is "$(span monthly | cut -d'|' -f3)" 3 "premake counts periods"
sql -c 'DROP TABLE stalled'
is "$(maintain)$(span daily)" "-2|3|6" "a repeat does nothing"

new_table many "keep_days => 0, premake => 600"
contains "$(sql -c "SELECT partition_create('many', current_date, current_date + 600)" 2>&1 || true)" \
    max_locks_per_transaction "one transaction cannot make 600 partitions here"
is "$(maintain)$(span many)" "0|600|601" "the procedure can"
sql -c "SELECT warehouse_forget('many')" > /dev/null
new_table many_old "keep_days => 0, premake => 0"
sql > /dev/null <<< "SELECT format('SELECT partition_create(''many_old'', %L, %L)', current_date - i,
    current_date - i + 49) FROM generate_series(50, 600, 50) i \\gexec"
contains "$(sql -c "SELECT partition_retain('many_old')" 2>&1 || true)" \
    max_locks_per_transaction "one transaction cannot expire 600"
is "$(maintain)$(span many_old)" "0|0|1" "the procedure can"

sql -c 'CREATE ROLE partition_keeper LOGIN' -c 'GRANT CREATE ON SCHEMA public TO partition_keeper'
PGUSER=partition_keeper new_table theirs "premake => 0"
sql -U partition_keeper -c 'CREATE TABLE theirs_rest PARTITION OF theirs DEFAULT' \
    -c "CREATE FUNCTION by_keeper(integer) RETURNS integer IMMUTABLE LANGUAGE sql
        AS 'SELECT \$1 / (current_user = ''partition_keeper'')::integer'" \
    -c 'CREATE INDEX ON theirs (by_keeper(id))' \
    -c "INSERT INTO theirs VALUES (1, '', current_date)"
is "$(maintain)$(sql -c 'SELECT count(*) FROM theirs_rest')" 0 "a table is maintained as its owner"
contains "$(maintain -U partition_keeper)" 'skipping "daily"' "other roles' tables are skipped"

new_table input "keep_days => 1"
days input -5 0
sql -c "SELECT model_define('reader', 'SELECT count(*) AS n FROM input WHERE dt = \$1')" \
    -c 'CALL warehouse_run(current_date - 5, current_date - 4)' > /dev/null 2>&1
output=$(maintain)
is "$(span input)" "-3|3|7" "days that a model has yet to read are kept"
contains "$output" 'WARNING:  expired partitions of "input" are kept, because public.reader still needs them' \
    "and the model is named"
contains "$output" "from $(sql -c 'SELECT current_date - 3') on" "with its first day"
sql -c 'CALL warehouse_run(current_date - 3, current_date - 1)' 2> /dev/null
is "$(maintain)$(span input)" "-1|3|5" "until it has read them"

# Each table refers to the one before, which is defined first.
sql -c 'CREATE SCHEMA attic' -c 'CREATE TABLE ids (id integer PRIMARY KEY)' -c 'INSERT INTO ids VALUES (1)'
for end in "NULL" "'attic', bucket_column => 'id', buckets => 2"; do
    for table in head line part; do
        new_table $table "keep_days => 2, premake => 0, archive => $end"
        days $table -5 0
    done
    sql -c 'ALTER TABLE line ADD FOREIGN KEY (id, dt) REFERENCES head, ADD FOREIGN KEY (id) REFERENCES ids' \
        -c 'ALTER TABLE part ADD FOREIGN KEY (id, dt) REFERENCES line'
    is "$(maintain)$(span head) $(span line) $(span part)" "-2|0|3 -2|0|3 -2|0|3" \
        "one call expires tables that refer to each other, with archive $end"
    sql -c 'DROP TABLE part, line, head' > /dev/null
done
is "$(sql -c "SELECT string_agg(DISTINCT confrelid::regclass::text, ' ') FROM pg_constraint
    WHERE connamespace = 'attic'::regnamespace AND contype = 'f'")" ids "the archive keeps its other keys"

days daily -4 -3
coproc READER { sql; }
echo 'BEGIN; SELECT count(*) FROM daily;' >&"${READER[1]}"
read -r <&"${READER[0]}"
contains "$(maintain)" 'retention could not run, because "daily" is in use' "a long reader is reported"
printf '%s\n' 'COMMIT;' '\q' >&"${READER[1]}"
wait

sql -c 'ALTER TABLE daily RENAME TO renamed' -c 'DROP TABLE theirs' > /dev/null
pg_dump -T 'many*' -f "$SCRATCH/dump.sql"
sql -c 'CREATE DATABASE restored'
export PGDATABASE=restored
sql -f "$SCRATCH/dump.sql" > /dev/null
is "$(PGTZ=UTC maintain)$(span renamed)" "-2|3|6" "a definition survives a rename and a dump"

done_testing
