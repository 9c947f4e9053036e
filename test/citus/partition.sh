#!/usr/bin/env bash
# Overwrites and retention do on distributed tables what they do on plain ones.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

both_ways "$(cat <<'SQL'
SET timezone = 'Asia/Shanghai';
CREATE TABLE orders (id integer, amount integer, at timestamptz);
CREATE TABLE daily (id integer, total bigint, kind text DEFAULT 'sum', twice bigint GENERATED ALWAYS AS (total * 2) STORED, dt date)
    PARTITION BY RANGE (dt);
CALL distribute('orders', 'id');
CALL distribute('daily', 'id');
INSERT INTO orders SELECT n % 10, n, timestamptz '2024-01-01 00:00' + n * interval '1 hour' FROM generate_series(0, 95) n;
SELECT partition_overwrite('daily', 'SELECT sum(amount) AS total, id FROM orders WHERE at::date = $1 GROUP BY id; -- a day', '2024-01-01');
SELECT partition_overwrite('daily', 'SELECT id, sum(amount) AS total, at::date AS dt FROM orders WHERE amount >= 24 GROUP BY 1, 3');
SELECT partition_overwrite('daily', 'SELECT id, total + 1 AS total, ''own'' AS kind FROM daily WHERE dt = $1', '2024-01-02');
SELECT partition_overwrite('daily', 'SELECT id, ''5'' AS total, 20240103 AS dt FROM orders WHERE amount < 3', '2024-01-03');
SELECT partition_overwrite('daily', 'SELECT id, date ''2024-01-09'' AS dt FROM orders', '2024-01-03');
SELECT partition_overwrite('daily', 'SELECT id, NULL::date AS dt FROM orders');
SELECT partition_overwrite('daily', 'SELECT id FROM orders WHERE amount < 0', '2024-01-03');
SELECT partition_overwrite('daily', 'SELECT id FROM orders WHERE amount < 0', '2024-01-04', force => true);
SELECT partition_overwrite('daily', 'SELECT id, at AS dt FROM orders WHERE amount < 0');
SELECT dt, kind, count(*), sum(total), sum(twice) FROM daily GROUP BY 1, 2 ORDER BY 1;
SELECT day, row_count FROM warehouse_catalog.ledger WHERE target::oid = 'daily'::regclass ORDER BY day;
SQL
)" "overwrites by day, by returned days and from the table itself, with their guards"
contains "$BOTH_WAYS" $'2024-01-01|sum|10|276|552\n2024-01-02|own|10|862|1724\n2024-01-03|sum|3|15|30' \
    "days are those of the caller's time zone"

both_ways "$(cat <<'SQL'
SELECT * FROM partition_retain('daily', 0, '2024-02-01');
SELECT * FROM partition_retain('daily', 2, '2024-01-04');
SELECT partition, bytes > 0 FROM partition_list('daily') WHERE first_day < '2024-01-04';
SELECT count(*) FROM daily;
SQL
)" "retention and its guard"
contains "$BOTH_WAYS" 'retention would remove every row' "which sees the shards' rows"

both_ways "$(cat <<'SQL'
CREATE TABLE hive (id integer, dt text) PARTITION BY LIST (dt);
CREATE TABLE late (id integer, dt date) PARTITION BY RANGE (dt);
CREATE TABLE late_rest PARTITION OF late DEFAULT;
INSERT INTO late VALUES (1, '2024-01-01'), (2, '2024-01-01'), (3, '2024-01-02');
CALL distribute('hive', 'id');
CALL distribute('late', 'id');
SELECT partition_overwrite('hive', 'SELECT id, ''20240101''::text || '''' AS dt FROM orders WHERE amount < 2');
SELECT partition_overwrite('hive', 'SELECT id, $1 AS dt FROM orders WHERE amount < 2', '2024-01-02');
SELECT * FROM hive ORDER BY 1, 2;
SELECT partition_create('late', '2024-01-01');
SELECT (SELECT count(*) FROM late_p20240101), (SELECT count(*) FROM late_rest), (SELECT count(*) FROM late);
SQL
)" "text keys, and rows that wait in a default partition"
contains "$BOTH_WAYS" $'1|20240102\nlate_p20240101\n2|1|3' "are converted and moved"

both_ways "$(cat <<'SQL'
CREATE TABLE typed (id integer, written text);
CREATE TABLE listed (id integer, born date, dt date) PARTITION BY LIST (dt);
CREATE TABLE listed_rest PARTITION OF listed DEFAULT;
CALL distribute('typed', 'id');
CALL distribute('listed', 'id');
INSERT INTO typed VALUES (1, '03/04/2000'), (2, '05/06/2000');
INSERT INTO listed VALUES (1, NULL, '2024-01-01'), (2, NULL, '2024-01-02');
SET datestyle = 'SQL, DMY';
SELECT partition_overwrite('listed', 'SELECT id, written::date AS born FROM typed', '2024-01-01');
SHOW datestyle;
RESET datestyle;
SELECT * FROM listed_p20240101 UNION ALL SELECT * FROM listed_rest ORDER BY dt, id;
SQL
)" "dates in the caller's order, and a list with a default partition"
contains "$BOTH_WAYS" $'1|2000-04-03|2024-01-01\n2|2000-06-05|2024-01-01\n2||2024-01-02' "are read and kept"

is "$(sql -c "SELECT sum(result::real) FROM run_command_on_shards('hive_p20240102',
    'SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = %L::regclass')")" 2 "new rows are analyzed"
is "$(gathered "SELECT partition_overwrite('daily',
    'SELECT id, sum(amount) AS total FROM orders WHERE at::date = \$1 GROUP BY id', '2024-01-02')")" 0 \
    "a co-located query stays on the workers"
is "$(gathered "SELECT partition_overwrite('daily', 'SELECT id, total, dt FROM daily')")" 0 "also through a scratch table"
is "$(($(gathered "SELECT partition_overwrite('daily', 'SELECT 1 AS id, sum(amount) AS total FROM orders', '2024-01-02')") > 0))" 1 \
    "another is gathered"
is "$(sql -c "SELECT count(*) FROM pg_class WHERE relname LIKE 'warehouse_rows%'")" 0 "no scratch table is left"
contains "$(outcome "SELECT partition_overwrite('daily',
    'SELECT l.id FROM orders o LEFT JOIN late l ON l.id = o.id', '2024-01-02')")" \
    'NULL in distribution column "id"' "rows without a shard are refused, not dropped"
contains "$(outcome "SELECT partition_define('daily', bucket_column => 'id', buckets => 2)")" \
    "shards already serve as buckets" "hash buckets are refused"

sql -o /dev/null << 'SQL'
CREATE TABLE heads (id integer, dt date, PRIMARY KEY (id, dt)) PARTITION BY RANGE (dt);
CREATE TABLE notes (id integer, dt date);
CALL distribute('heads', 'id');
CALL distribute('notes', 'id');
ALTER TABLE notes ADD FOREIGN KEY (id, dt) REFERENCES heads ON DELETE CASCADE;
SELECT partition_overwrite('heads', 'SELECT DISTINCT id FROM orders', '2024-01-01');
INSERT INTO notes TABLE heads;
SQL
contains "$(outcome "SELECT partition_overwrite('heads', 'SELECT DISTINCT id FROM orders', '2024-01-01')")" \
    'foreign key "notes_id_dt_fkey' "an overwrite that would cascade is refused"
is "$(sql -c 'SELECT count(*) FROM notes')" 10 "and the referring rows stay"
is "$(sql -c 'ALTER TABLE late ADD CONSTRAINT small CHECK (id < 9) NOT VALID' \
    -c "SELECT FROM partition_create('late', '2024-01-02')" -c 'SELECT id FROM late_p20240102')" 3 \
    "rows move under a check that is NOT VALID"

sql -o /dev/null -c "CREATE SCHEMA attic" -c "SELECT partition_define('daily', keep_days => 0, archive => 'attic')" \
    -c "SELECT partition_overwrite('daily', 'SELECT id FROM orders', current_date)" -c "CALL partition_maintain()"
is "$(sql -c "SELECT (SELECT count(*) FROM attic.daily_p20240103), (SELECT count(*) FROM daily)")" "3|96" \
    "maintenance archives distributed partitions"

done_testing
