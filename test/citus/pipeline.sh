#!/usr/bin/env bash
# A layered warehouse runs on distributed tables as it does on plain ones.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

show="SELECT t::text FROM users t ORDER BY 1; SELECT t::text FROM spend t ORDER BY 1; SELECT t::text FROM totals t ORDER BY 1;
      SELECT t::text FROM last_order t ORDER BY 1; SELECT t::text FROM top t ORDER BY 1; SELECT t::text FROM report t ORDER BY 1;
      SELECT target::regclass::text, day, row_count, changed_through FROM warehouse_catalog.ledger
      WHERE pg_table_is_visible(target) ORDER BY 1, 2;"

both_ways "$(cat <<'SQL'
SET timezone = 'Asia/Shanghai';
CREATE TABLE ods_users (id integer, tier text, dt date);
CREATE TABLE orders (id integer, amount integer, note json, at timestamptz, dt date) PARTITION BY RANGE (dt);
CALL distribute('ods_users', 'id');
CALL distribute('orders', 'id');
SELECT count(*) FROM partition_create('orders', '2024-01-01', '2024-01-03');
INSERT INTO ods_users SELECT id, CASE WHEN id <= d THEN 'gold' ELSE 'new' END, date '2023-12-31' + d
FROM generate_series(1, 8) id, generate_series(1, 3) d;
INSERT INTO orders SELECT 1 + n % 8, n, '{}', at, at::date
FROM generate_series(0, 71, 5) n, LATERAL (SELECT timestamptz '2024-01-01 00:00' + n * interval '1 hour') t (at);
SELECT zip_define('users', 'ods_users', '{id}', 'dt', mode => 'snapshot');
SELECT model_define('spend', 'SELECT o.id, u.tier, sum(amount) AS amount FROM orders o JOIN users u USING (id)
    WHERE dt = $1 AND at::date = $1 AND $1 BETWEEN start_dt AND end_dt GROUP BY o.id, u.tier');
SELECT topic_define('totals', 'spend', '{id}', 'dt', '{amount}', '{2}');
SELECT model_define('last_order', 'SELECT id, amount, note, dt FROM orders WHERE dt = $1', 'upsert', key => '{id}');
SELECT model_define('top', 'SELECT id, amount_total FROM totals WHERE amount_total > 50', 'table');
SELECT model_define('report', 'SELECT tier, sum(amount) AS amount FROM spend WHERE dt = $1 GROUP BY tier');
SELECT check_define('spend', 'positive', 'SELECT * FROM spend WHERE dt = $1 AND amount < 0');
RESET timezone;
CALL warehouse_run('2024-01-01', '2024-01-03');
SQL
)
$show" "a run builds the same tables and ledger"
contains "$BOTH_WAYS" "(new,50,2024-01-01)" "its days are those of the definitions' time zone"

is "$(for table in users spend totals last_order top report; do colocated orders $table; done | xargs)" "t t t t t f" \
    "tables that keep the distribution column are created beside their inputs"

both_ways "
SELECT partition_overwrite('orders', 'SELECT id, -amount AS amount, at FROM orders WHERE dt = \$1', '2024-01-02');
SELECT target, day FROM warehouse_plan('2024-01-03') ORDER BY target::text, day;
CALL warehouse_run('2024-01-03');
$show" "a failed check holds back the same nodes"
contains "$BOTH_WAYS" 'positive' "and is reported"

both_ways "
SELECT partition_overwrite('orders', 'SELECT id, 1 - amount AS amount, at FROM orders WHERE dt = \$1', '2024-01-02');
CALL warehouse_run('2024-01-03');
$show" "a repair reaches the same tables"

is "$(gathered "CALL warehouse_run('2024-01-02', targets => '{top,last_order}', rebuild => '{spend,last_order}')")" 0 \
    "co-located models stay on the workers"

sql -c "CALL warehouse_run('2024-01-03')"
for change in "alter_distributed_table('orders', shard_count => 3, cascade_to_colocated => true)" "undistribute_table('top')"; do
    before=$(sql <<< "$show")
    sql -o /dev/null -c "SELECT $change"
    is "$(sql <<< "$show")" "$before" "${change%%(*} keeps the tables and their ledgers"
    is "$(sql -c "SELECT count(*) FROM warehouse_plan('2024-01-03')")" 0 "and leaves nothing to build"
done
sql -o /dev/null -c "SELECT citus_add_local_table_to_metadata('top'), citus_add_local_table_to_metadata('report')"
both_ways "CALL warehouse_run('2024-01-03'); $show" "so does a takeover of local tables"
both_ways "
SELECT partition_overwrite('orders', 'SELECT id, 2 * amount AS amount, at FROM orders WHERE dt = \$1', '2024-01-01');
SELECT target, day FROM warehouse_plan('2024-01-03') ORDER BY target::text, day;
CALL warehouse_run('2024-01-03');
$show" "a correction after that reaches the same tables"

sql -c "INSERT INTO orders VALUES (1, 1, NULL, now(), '2024-01-03'), (1, 2, NULL, now(), '2024-01-03')"
contains "$(outcome "CALL warehouse_run('2024-01-03', targets => '{last_order}', rebuild => '{last_order}')")" \
    "more than once" "an upsert refuses a duplicate key"

sql -o /dev/null <<'SQL'
CREATE TABLE tiers (tier text, users bigint);
CREATE TABLE newest (id integer PRIMARY KEY, tier text);
SELECT create_reference_table('tiers'), create_reference_table('newest');
SELECT model_define('tiers', 'SELECT tier, count(*) AS users FROM ods_users GROUP BY tier', 'table');
SELECT model_define('newest', 'SELECT id, tier FROM ods_users WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run('2024-01-03', targets => '{tiers,newest}');
SQL
is "$(rows_of tiers) $(sql -c "SELECT count(*) FROM newest WHERE tier = 'gold'")" "(gold,6) (new,18) 3" \
    "models fill reference tables"
is "$(distinct_copies tiers), $(distinct_copies newest)" "1 of 3, 1 of 3" "on every node"

both_ways "$(cat <<'SQL'
CREATE TABLE hours (id integer, at timestamp);
CALL distribute('hours', 'id');
INSERT INTO hours SELECT n % 4, timestamp '2024-01-01' + n * interval '1 hour' FROM generate_series(0, 47) n;
CREATE VIEW days AS SELECT id, count(*) AS n, at::date AS dt FROM hours GROUP BY id, dt;
SELECT model_define('stored_days', 'TABLE days', 'table'), topic_define('of_view', 'days', '{id}', 'dt', '{n}');
SELECT model_define('of_table', 'SELECT id, n FROM stored_days WHERE dt = $1');
CALL warehouse_run('2024-01-01', '2024-01-02', '{of_table, of_view}');
DELETE FROM hours WHERE at < '2024-01-01 12:00';
INSERT INTO hours VALUES (1, '2024-01-02');
CALL warehouse_run('2024-01-02', targets => '{of_table, of_view}');
SELECT 'sums', (SELECT sum(n) FROM stored_days), (SELECT sum(n) FROM of_table), (SELECT sum(n_total) FROM of_view);
SQL
)" "sums of shards are judged by their rows"
contains "$BOTH_WAYS" "sums|37|49|49" "so a late row is followed, and a purge is not"

done_testing
