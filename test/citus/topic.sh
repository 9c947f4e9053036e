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

sql -c "DROP TABLE totals" -c "CALL citus_cleanup_orphaned_resources()"
is "$(sql -c "SELECT sum(result::int) FROM run_command_on_all_nodes(
    'SELECT count(*) FROM pg_class WHERE relname LIKE ''totals%''')")" 0 "dropping it leaves no shard of its sums"

done_testing
