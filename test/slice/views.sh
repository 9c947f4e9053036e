#!/usr/bin/env bash
# A view that works row by row has proofs as a table does, and every view gives what its query does.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start primary "fsync = off" "autovacuum = off" "jit = off" "client_min_messages = warning" \
    "max_prepared_transactions = 1" "lock_timeout = 20s" "timezone = UTC"
new_database views
sql -f "$ROOT/test/lib/slice.sql"
sql << 'SQL'
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TYPE pair AS (a int, b int);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE src (id positive, dt date, at timestamptz, note varchar(20), amount numeric, mood mood, long text,
                  pair pair DEFAULT '(1,2)');
INSERT INTO src SELECT i, date '2024-01-01' + i / 1000, timestamptz '2024-01-01' + i * interval '1 min',
                       nullif(i % 7, 0), i / 8.0, (enum_range(NULL::mood))[1 + i % 2],
                       CASE WHEN i % 999 = 0 THEN repeat(md5(i::text), 9000) END
FROM generate_series(1, 5000) i;
CREATE TABLE child () INHERITS (src);
INSERT INTO child (id, dt) VALUES (1, '2024-02-01');
CREATE VIEW inner_view WITH (security_barrier) AS SELECT id AS key, dt AS day, amount FROM src WHERE id % 7 <> 0;
CREATE FUNCTION shift(date) RETURNS date LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1 + 1; END';
VACUUM src;

-- Whether the view's slices are those of a copy of its rows.
CREATE FUNCTION is_right(v regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    is_same boolean;
BEGIN
    EXECUTE format('CREATE TEMP TABLE copied AS TABLE %s', v);
    is_same := surveyed(v, 'dt') = surveyed('pg_temp.copied', 'dt');
    DROP TABLE copied;
    RETURN is_same;
END
$$;

-- The rows of a table that a survey of a view has to read.
CREATE FUNCTION view_cost(v regclass, t regclass, day date DEFAULT NULL) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := rows_read(t);
BEGIN
    PERFORM FROM warehouse_catalog.slices(v, 'dt', NULL, day, day);
    RETURN rows_read(t) - before;
END
$$;
SQL

define() {
    sql -c 'DROP VIEW IF EXISTS v' -c "CREATE VIEW v AS $1"
}

# check HOW QUERY: its view is right before and after a write, and a second look is "free" or "costs".
check() {
    define "$2"
    is "$(sql -c "SELECT is_right('v')" -c "UPDATE src SET amount = amount + 1, at = at + interval '9 h' WHERE id % 1700 = 1" \
        -c "SELECT is_right('v')" -c "SELECT CASE view_cost('v', 'src') WHEN 0 THEN 'free' ELSE 'costs' END" | xargs)" \
        "t t $1" "$1: $2"
}

while IFS='|' read -r how query; do
    check "$how" "$query"
done << 'VIEWS'
free|SELECT id, dt, at, note, amount, mood, long FROM src
free|SELECT id AS z, amount AS a, dt, length(long), long || note AS both FROM src ORDER BY at
free|SELECT at::date AS dt, CASE note WHEN '1' THEN 'one' ELSE coalesce(note, '') END FROM src WHERE mood = 'calm'
free|SELECT to_timestamp(id * 60)::date AS dt, ARRAY[amount] || amount AS list FROM src WHERE note IN ('1', '2')
free|SELECT day AS dt, 7 / (key % 7) AS share FROM inner_view WHERE 7 / (key % 7) > 1
free|WITH a AS (TABLE src), b AS (SELECT dt, id FROM a WHERE id > 9) SELECT * FROM (WITH a AS (TABLE b) TABLE a) s
free|SELECT dt, id, note FROM src UNION ALL SELECT '2000-01-01', 0, 'other' UNION ALL SELECT at::date, amount, long FROM src
free|SELECT dt, note FROM src UNION ALL SELECT dt, note FROM src UNION ALL SELECT NULL, NULL WHERE false
free|SELECT dt FROM (SELECT dt, s, ctid AS place, random() FROM src s) s
free|SELECT dt, greatest(id, 9), (ARRAY[id, 2])[1], note COLLATE "C" < '3' AS low FROM src WHERE id IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 1701)
costs|SELECT dt, note FROM src UNION SELECT dt, note FROM src
costs|SELECT dt, sum(amount) FROM src GROUP BY dt
costs|SELECT DISTINCT dt FROM src
costs|SELECT dt, rank() OVER (ORDER BY at) FROM src
costs|SELECT dt, id FROM src ORDER BY at, id LIMIT 9
costs|SELECT dt, generate_series(1, 2) FROM src
costs|SELECT dt, amount - (SELECT avg(amount) FROM src) AS excess FROM src
costs|SELECT a.dt, b.amount FROM src a JOIN src b USING (id)
costs|SELECT dt, id FROM ONLY src
costs|SELECT dt, id FROM src TABLESAMPLE bernoulli (50) REPEATABLE (1)
costs|SELECT dt, s::text FROM (SELECT dt, id FROM src) s
costs|SELECT dt, tableoid::int8 AS heap FROM src
costs|SELECT dt, id FROM src WHERE dt < current_date
costs|SELECT dt, mood::text FROM src
costs|SELECT shift(dt) AS dt FROM src
costs|SELECT dt FROM src WHERE coalesce(long, '1')::int > 0 AND long IS NULL
costs|SELECT dt, 100 / k AS x FROM (SELECT dt, 0 AS k FROM src UNION ALL SELECT dt, id FROM src) u WHERE k <> 0
costs|SELECT dt FROM src WHERE pg_catalog.extract(CASE WHEN id > 9 THEN 'hour' ELSE 'day' END, dt) > 0 AND id <= 9
costs|SELECT dt FROM src WHERE pair IS NOT NULL
costs|SELECT dt, to_tsvector('simple', note) FROM src
costs|WITH a AS MATERIALIZED (TABLE src) SELECT dt FROM a
VIEWS

# Each step triples the expression, which the planner leaves alone under ORDER BY.
query='SELECT dt, id::int AS x FROM src'
for step in $(seq 30); do
    query="SELECT dt, CASE WHEN x > $step THEN x - 1 ELSE x END AS x FROM ($query ORDER BY 1) s"
done
define "$query"
is "$(sql -c "SET statement_timeout = '20s'" -c "SELECT is_right('v')")" t 'deep expressions are left to the query'

define "SELECT (at AT TIME ZONE 'IST')::date AS dt, (id / 7::float8)::text AS ratio, int4send(id)::text AS bytes, quote_ident('a' || note)
        FROM src"
for setting in "timezone_abbreviations = 'India'" 'extra_float_digits = 0' 'bytea_output = escape' 'quote_all_identifiers = on'; do
    is "$(sql -c "SELECT is_right('v')" -c "SET $setting" -c "SELECT is_right('v')" | xargs)" 't t' "proofs do not outlast $setting"
done

define 'SELECT at::date AS dt, mood FROM src'
is "$(sql -c "SELECT is_right('v')" -c "SET timezone = 'Asia/Tokyo'" -c "SELECT is_right('v')" \
    -c "ALTER TYPE mood RENAME VALUE 'calm' TO 'still'" -c "SELECT is_right('v')" \
    -c 'CREATE OR REPLACE VIEW v AS SELECT at::date + 1 AS dt, mood FROM src' -c "SELECT is_right('v')" | xargs)" 't t t t' \
    'proofs do not outlast the time zone, a label or the query'
define 'SELECT dt, 1 / (id - 77) AS ratio FROM src'
contains "$(sql -c "SELECT surveyed('v', 'dt')" 2>&1)" 'division by zero' 'a row that fails the query fails the survey'
is "$(sql -c "SELECT row_count FROM warehouse_catalog.slices('v', 'dt', NULL, '2024-01-02', '2024-01-02')")" 1000 \
    'but not that of another day'

sql << 'SQL'
CREATE TABLE parted (day date, id int, filler text) PARTITION BY RANGE (day);
SELECT format('CREATE TABLE parted_%s PARTITION OF parted FOR VALUES FROM (%L) TO (%L) WITH (fillfactor = 10)',
              n, date '2024-01-01' + n, date '2024-01-02' + n) FROM generate_series(0, 8) n \gexec
CREATE TABLE parted_rest (filler text, id int, day date) WITH (fillfactor = 10);
ALTER TABLE parted ATTACH PARTITION parted_rest FOR VALUES FROM ('2024-01-10') TO ('2024-01-11');
INSERT INTO parted SELECT date '2024-01-01' + i / 900, i, repeat('x', 500) FROM generate_series(0, 8999) i;
DELETE FROM parted_2 WHERE id > 1899;
CREATE INDEX ON parted (id);
VACUUM FULL ANALYZE parted;
SQL
define 'SELECT day AS dt, id FROM parted WHERE id < 9'
is "$(sql -c "SELECT view_cost('v', 'parted') < 900")" t 'a small view of a large table uses its index'
define 'SELECT day AS dt, id FROM parted'
is "$(sql -c "SELECT view_cost('v', 'parted', '2024-01-03')")" 100 'partitions of other days are not read'
is "$(sql -c "BEGIN; SELECT FROM surveyed('v', 'dt');
              SELECT count(*) FROM pg_locks JOIN pg_inherits ON inhrelid = relation WHERE pid = pg_backend_pid()" -c END)" 0 \
    'no partition stays locked'
define "SELECT day AS dt, id * 2 AS twice FROM parted WHERE id % 3 = 0 UNION ALL SELECT '2000-01-01', 0"
is "$(sql -c "SELECT is_right('v'), view_cost('v', 'parted')")" 't|0' 'parallel workers make the same rows'
define "SELECT day AS dt FROM parted UNION ALL SELECT '2000-01-01'"
sql -c "BEGIN; TRUNCATE parted_8; INSERT INTO parted_8 VALUES ('2024-01-09', 3); PREPARE TRANSACTION 'reload'"
sql -c "SELECT sum(row_count) FROM warehouse_catalog.slices('v', 'dt')" > "$SCRATCH/found" &
wait_until 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted'
sql -c "COMMIT PREPARED 'reload'"
wait
is "$(cat "$SCRATCH/found")" 7302 'a survey that waits for a reload finds the new rows'

clerk_finds() {
    sql -U clerk -c "SELECT sum(row_count) FROM warehouse_catalog.slices('v', 'dt')" 2>&1
}
define 'SELECT dt, id FROM src UNION ALL SELECT day, id FROM parted'
sql -c 'CREATE ROLE clerk LOGIN; CREATE ROLE author; ALTER VIEW v OWNER TO author; GRANT SELECT ON src, parted TO author'
contains "$(clerk_finds)" 'permission denied for view v' 'a view needs rights'
sql -c 'GRANT SELECT ON v TO clerk'
is "$(clerk_finds)" 12302 'its tables need none'
sql -c 'ALTER VIEW v SET (security_invoker)'
contains "$(clerk_finds)" 'permission denied for table' 'unless it goes by the rights of its reader'
sql -c 'ALTER VIEW v RESET (security_invoker); REVOKE SELECT ON parted FROM author'
contains "$(clerk_finds)" 'permission denied for table parted' 'its owner needs them'
sql -c 'GRANT SELECT ON parted TO author; ALTER TABLE src ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON src USING (id < 8)'
is "$(clerk_finds)" 7309 'row security holds'

done_testing
