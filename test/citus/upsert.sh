#!/usr/bin/env bash
# Corrections of an upsert, wider columns and erasure work on distributed tables as on plain ones.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

show="SELECT t::text FROM newest t ORDER BY 1; SELECT t::text FROM newest_origins t ORDER BY 1;"

both_ways "$(cat <<'SQL'
CREATE TABLE feed (id integer, who text, amount integer, gone boolean, dt date) PARTITION BY RANGE (dt);
CALL distribute('feed', 'id');
SELECT count(*) FROM partition_create('feed', '2024-01-01', '2024-01-02');
INSERT INTO feed VALUES (1, 'ann', 1, false, '2024-01-01'), (2, 'bob', 1, false, '2024-01-01'), (4, 'di', 1, false, '2024-01-01'),
                        (1, 'ann', 2, false, '2024-01-02'), (2, 'bob', 2, true, '2024-01-02'), (3, 'cy', 2, false, '2024-01-02');
SELECT model_define('newest', 'SELECT id, who, amount, gone FROM feed WHERE dt = $1', 'upsert', key => '{id}',
                    deleted_column => 'gone');
CALL warehouse_run('2024-01-01', '2024-01-02');
ALTER TABLE feed ALTER amount TYPE numeric;
SELECT partition_overwrite('feed', $$SELECT 4 AS id, 'di' AS who, 1.49 AS amount$$, '2024-01-02');
CALL warehouse_run('2024-01-02');
SELECT string_agg(who || amount, ' ' ORDER BY id) FROM newest;
SQL
)
$show" "a correction retracts the same rows"
contains "$BOTH_WAYS" "ann1 bob1 di1.49" "which go back to the day before, in a column that has widened"

both_ways "
SELECT zip_define('history', 'feed', '{id}', 'dt'), topic_define('totals', 'feed', '{id}', 'dt', '{amount}', '{2}', '{who}');
CALL warehouse_run('2024-01-02');
SELECT warehouse_erase(t, 'who', 'di') FROM unnest('{newest,history,totals,feed}'::regclass[]) t;
CALL warehouse_run('2024-01-02');
SELECT 'left: ' || string_agg(DISTINCT who, ' ')
FROM (SELECT who FROM newest UNION ALL SELECT who FROM history UNION ALL SELECT who FROM totals_daily_sums) names;
$show" "an erasure takes the same rows"
contains "$BOTH_WAYS" $'left: ann bob\n' "which are all of the person's"

# Tables of the user's own: one with a sequence and partitions, and copies that a foreign key refers to.
sql -o /dev/null -c 'CREATE SCHEMA own' -c 'SET search_path = own, public' -f - << 'SQL'
CREATE TABLE feed (id integer, who text, dt date);
CREATE TABLE numbered (id integer, who text, dt date, number bigserial) PARTITION BY RANGE (dt);
CREATE TABLE copied (id integer PRIMARY KEY, who text);
CREATE TABLE gifts (id integer REFERENCES copied);
SELECT create_distributed_table('feed', 'id'), create_distributed_table('numbered', 'id'), create_reference_table('copied');
SELECT create_reference_table('gifts');
INSERT INTO feed VALUES (1, 'ann', '2024-01-01'), (2, 'bob', '2024-01-01'), (2, 'cy', '2024-01-02');
CREATE TABLE local_feed AS TABLE feed;
SELECT model_define('numbered', 'SELECT id, who, dt FROM feed WHERE dt = $1', 'upsert', key => '{id}'),
       model_define('copied', 'SELECT id, who FROM local_feed WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run('2024-01-01', targets => '{numbered,copied}');
INSERT INTO gifts VALUES (2);
CALL warehouse_run('2024-01-02', targets => '{numbered,copied}');
SQL
is "$(sql -c "SELECT string_agg(who || dt, ' ' ORDER BY id), sum(number) FROM own.numbered")" "ann2024-01-01 cy2024-01-02|3" \
    "rows get their serial numbers, and move to new partitions"
is "$(sql -c "SELECT DISTINCT result FROM run_command_on_placements('own.copied', 'SELECT string_agg(who, '' '' ORDER BY id) FROM %s')")" \
    "ann cy" "every copy of a reference table is written"

done_testing
