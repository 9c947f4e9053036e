#!/usr/bin/env bash
# Surveys run beside each shard, and give what they give without Citus.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

sql -f "$ROOT/test/lib/slice.sql" -f - > /dev/null << 'SQL'
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE here AS
SELECT i AS id, date '2024-01-01' + i % 5 AS dt, timestamptz '2024-01-01' + i * interval '17 s' AS at,
       (enum_range(NULL::mood))[1 + i % 3] AS mood
FROM generate_series(1, 20000) i;
CREATE TABLE spread (LIKE here) PARTITION BY RANGE (dt);
CREATE TABLE copied (LIKE here);
SELECT create_distributed_table('spread', 'id'), create_reference_table('copied');
SELECT partition_overwrite('spread', 'TABLE here');
INSERT INTO copied TABLE here;
CREATE VIEW here_view AS SELECT id, mood, dt, at::date + 1 AS next_day FROM here;
CREATE VIEW spread_view AS SELECT id, mood, dt, at::date + 1 AS next_day FROM spread;
SQL

export PGTZ=Asia/Tokyo

# same_survey TABLE OTHER DAY-COLUMN DESCRIPTION
same_survey() {
    is "$(sql -c "BEGIN; SELECT surveyed('$1', $3) = surveyed('$2', $3)" -c END)" t "$4"
}

same_survey spread here "'dt'" 'a distributed table by its partition key'
same_survey spread here "'at'" "by another column, in the reader's time zone"
same_survey spread here NULL 'and as a whole'
same_survey copied here "'dt'" 'a reference table'
same_survey spread_view here_view "'next_day'" 'a view with a computed day'
is "$(sql -c "SELECT bool_and(result::int > 0) FROM run_command_on_workers('SELECT count(*) FROM warehouse_catalog.proofs')")" t \
    'the workers keep the proofs'
is "$(sql -c 'SET citus.log_remote_commands = on; SET client_min_messages = notice' -c "SELECT surveyed('spread_view', 'next_day')" 2>&1 |
    grep -c 'issuing SELECT.*slice_word.*GROUP BY')" 4 "each shard adds up a view's rows"

for table in here spread; do
    sql -c "UPDATE $table SET mood = 'calm' WHERE id % 1000 = 1; DELETE FROM $table WHERE id = 77"
done
same_survey spread here "'dt'" 'after writes'
is "$(sql -c "BEGIN; DELETE FROM spread WHERE id <= 10;
              SELECT sum(row_count) FROM warehouse_catalog.slices('spread', 'dt')" -c ROLLBACK)" 19989 "with the transaction's own writes"
is "$(sql -c "BEGIN READ ONLY; SELECT surveyed('spread', 'dt', '{id}') = surveyed('here', 'dt', '{id}')" -c END)" t 'in a read-only transaction'
move_shard spread 1
same_survey spread here "'dt'" 'and after a shard has moved'

sql -c 'CREATE ROLE clerk LOGIN'
contains "$(sql -U clerk -c "SELECT surveyed('spread', 'dt')" 2>&1)" 'permission denied for table spread' 'it takes SELECT'

done_testing
