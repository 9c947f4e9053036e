#!/usr/bin/env bash
# Topics on Citus: atomic merges, moved shards, rights, and their daily sums.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

merge() {
    outcome "SELECT topic_merge('totals', '2024-01-$1')"
}

sql -o /dev/null <<'SQL'
CREATE ROLE keeper LOGIN;
CREATE ROLE loader LOGIN;
GRANT CREATE ON SCHEMA public TO keeper;
\c - keeper
CREATE TABLE sales (id integer, shop integer, amount numeric, dt date);
SELECT create_distributed_table('sales', 'id');
INSERT INTO sales SELECT id, id % 3, id, date '2024-01-01' + d FROM generate_series(1, 40) id, generate_series(0, 3) d;
SELECT topic_define('totals', 'sales', '{id}', 'dt', '{amount}', '{2}');
GRANT ALL ON sales, totals TO loader;
SQL
is "$(PGUSER=keeper merge 01)" 40 "an owner who is no superuser defines and merges"
contains "$(PGUSER=loader merge 02)" "must be owner" "others may not"

sql -c "UPDATE sales SET amount = 'NaN' WHERE id = 7 AND dt = '2024-01-02'"
before=$(rows_of totals; rows_of totals_daily_sums)
contains "$(merge 02)" 'of "sales" is not a finite number' "a bad row is reported"
is "$(rows_of totals; rows_of totals_daily_sums)" "$before" "and changes no shard"
sql -c "UPDATE sales SET amount = 7 WHERE amount = 'NaN'"
move_shard totals 1
is "$(merge 03)" 40 "a merge works after a shard has moved"
is "$(sql -c "SELECT sum(amount_total), sum(amount_last_2d) FROM totals")" "2460|1640" "with the right totals"

contains "$(outcome "SELECT topic_define('shops', 'sales', '{shop}', 'dt', '{amount}')")" \
    'is distributed on "id", which is not a key column' "a source distributed on another column is refused"

sql -o /dev/null -c "SELECT undistribute_table('totals')"
contains "$(merge 04)" "HINT:  Run SELECT undistribute_table('public.totals_daily_sums')" "sums that are elsewhere are refused"
sql -o /dev/null -c "SELECT undistribute_table('totals_daily_sums')"
is "$(merge 04)" 40 "a local topic reads a distributed source"
sql -o /dev/null -c "SELECT create_distributed_table('totals', 'id', colocate_with => 'sales')"
is "$(merge 05)" 40 "a topic that is distributed later goes on"
is "$(colocated sales totals_daily_sums)" t "and its sums follow it"
is "$(sql -c "SELECT sum(amount_total), sum(amount_last_2d) FROM totals")" "3280|820" "with the right totals"

# Old corrections, folding and past days, against the same on local tables.
sql -o /dev/null -c "DROP TABLE totals" -f - << 'SQL'
CREATE TABLE visits (id integer, n integer, brand text, dt date);
SELECT create_distributed_table('visits', 'id');
INSERT INTO visits SELECT id, (id + d) % 3, 'b' || d, date '2024-01-01' + d
FROM generate_series(0, 49) d, generate_series(0, d) id;
CREATE TABLE all_visits AS TABLE visits;
SELECT topic_define('totals', 'visits', '{id}', 'dt', '{n}', '{3}', '{brand}'),
       topic_define('local_totals', 'all_visits', '{id}', 'dt', '{n}', '{3}', '{brand}');
SELECT model_define('days', 'SELECT $1 AS dt, count(*) AS keys, sum(n_total) AS total, sum(n_last_3d) AS recent FROM totals',
                    first_day => '2024-01-13');
CALL warehouse_run('2024-02-18');
DELETE FROM visits WHERE dt <= '2024-01-12';
CALL warehouse_run('2024-02-18');
UPDATE visits SET n = 100, brand = NULL WHERE dt = '2024-01-13' AND id % 2 = 0;
UPDATE all_visits SET n = 100, brand = NULL WHERE dt = '2024-01-13' AND id % 2 = 0;
CALL warehouse_run('2024-01-13', '2024-02-19');
SQL
is "$(sql -c "SELECT count(*) FROM totals_daily_sums WHERE warehouse_day = '-infinity'")" 10 "expired days are folded on the shards"
is "$(rows_of totals)" "$(rows_of local_totals)" "the oldest day left is corrected exactly"
is "$(sql -c 'TABLE days ORDER BY dt')" \
    "$(sql -c "SELECT day, count(DISTINCT id), sum(n), sum(n) FILTER (WHERE dt > day - 3)
               FROM (SELECT DISTINCT dt AS day FROM all_visits WHERE dt >= '2024-01-13') days
               JOIN all_visits ON dt <= day GROUP BY 1 ORDER BY 1")" "a reader's past days see the topic as it stood"
sql -c 'TRUNCATE totals' -o /dev/null -c "SELECT topic_merge('totals', '2024-02-19')"
is "$(rows_of totals)" "$(rows_of local_totals)" "an emptied topic comes back from its sums"

sql -c "DROP TABLE totals" -c "CALL citus_cleanup_orphaned_resources()"
is "$(sql -c "SELECT sum(result::int) FROM run_command_on_all_nodes(
    'SELECT count(*) FROM pg_class WHERE relname LIKE ''totals%''')")" 0 "dropping it leaves no shard of its sums"

done_testing
