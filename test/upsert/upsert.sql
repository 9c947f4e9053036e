-- Upsert models.
\ir ../lib/pipeline.sql
\set ON_ERROR_STOP off
SELECT plan(31);

CALL start_over();
CREATE TABLE pulled (id integer, status text, opened date, extra json, dt date)
    PARTITION BY RANGE (dt);
CREATE FUNCTION pull(day date, rows text) RETURNS bigint LANGUAGE sql
RETURN partition_overwrite('pulled', format(
    'SELECT id, status, sept(n) AS opened, json ''{}'' AS extra FROM (VALUES %s) v(id, status, n)',
    rows), day);
SELECT model_define('loans', 'SELECT id, status, opened, extra FROM pulled WHERE dt = $1',
                    'upsert', 'opened', '{id}');
SELECT model_define('summary', $$
    SELECT count(*) FILTER (WHERE status = 'lent') AS lent FROM loans WHERE opened = $1$$);
SELECT pull(sept(1), $$(1, 'new', 1)$$), pull(sept(2), $$(2, 'new', 2)$$),
       pull(sept(3), $$(3, 'new', 3)$$);
CALL warehouse_run(sept(1), sept(3));
SELECT col_is_pk('w', 'loans', 'id', 'a new table has the key as its primary key');
SELECT steps();

SELECT pull(sept(4), $$(1, 'lent', 1), (2, 'new', 2)$$);
CREATE TABLE places AS SELECT id, ctid AS place FROM loans;
CALL warehouse_run(sept(4));
SELECT is(steps(), 'loans 4, summary 1 4', 'a loan that changes rebuilds the day it is counted on');
SELECT is((SELECT lent FROM summary WHERE dt = sept(1)), 1::bigint, 'with its new status');
SELECT results_eq('SELECT id FROM loans JOIN places USING (id) WHERE loans.ctid <> place',
                  'VALUES (1)', 'a row that is the same is not written');

SELECT pull(sept(5), $$(2, 'new', 3)$$);
CALL warehouse_run(sept(5));
SELECT is(steps(), 'loans 5, summary 2 3 5', 'a row that moves changes its old day and its new');

SELECT pull(sept(1), $$(1, 'typo', 1), (9, 'lent', 4)$$);
CALL warehouse_run(sept(5));
SELECT is(steps(), 'loans 1, summary 4', 'a replay changes only the rows that end up different');
SELECT results_eq('SELECT id, status FROM loans ORDER BY id',
                  $$VALUES (1, 'lent'), (2, 'new'), (3, 'new'), (9, 'lent')$$, 'later days win');

SELECT check_define('loans', 'quiet third', 'SELECT WHERE $1 = sept(3)');
SELECT pull(sept(3), $$(3, 'lent', 3)$$);
CALL warehouse_run(sept(5), targets => '{loans}');
SELECT is(steps(), 'loans 3:failed', 'an old day is checked again');
SELECT is((SELECT status FROM loans WHERE id = 3), 'new', 'and is undone if that fails');
SELECT warehouse_forget('loans', 'quiet third');

SELECT pull(sept(6), $$(7, 'new', 6), (7, 'new', 6)$$), pull(sept(7), $$(NULL::integer, 'x', 7)$$);
CALL warehouse_run(sept(7), targets => '{loans}');
SELECT is(steps(), 'loans 3 6:failed 7:skipped', 'it never passes a failed day');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%key (id)=(7) more than once for 2024-09-06',
             'a duplicate key is named');
SELECT pull(sept(6), $$(7, 'new', 6)$$);
CALL warehouse_run(sept(7), targets => '{loans}');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%key column "id" is NULL', 'a NULL key is an error');
SELECT pull(sept(7), $$(8, 'new', NULL::integer)$$);
CALL warehouse_run(sept(7), targets => '{loans}');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%column "opened" of "loans" is NULL%', 'so is a NULL day');

-- An existing table: partitioned, with no index, other types, another order, and defaults.
CALL start_over();
CREATE TABLE "订单 表" ("a b" numeric(5, 1), loaded text DEFAULT 'yes', dt integer, n text, "Id" bigint)
    PARTITION BY RANGE (dt);
SELECT model_define('"订单 表"', $$
    SELECT id AS "Id", 'x' AS n, day_id(dt) AS dt, amount / 3.0 AS "a b" FROM src WHERE dt = $1$$,
    'upsert', key => '{Id, n}');
CALL warehouse_run(sept(1), sept(2));
SELECT results_eq('TABLE "订单 表"', $$VALUES (0.7, 'yes', 20240902, 'x', 1::bigint)$$,
                  'values are cast, partitions made, and rows moved between them');
CALL warehouse_run(sept(2), rebuild => '{"\"订单 表\""}');
SELECT is((SELECT rows FROM warehouse_catalog.runs WHERE reason = 'rebuild'), 0::bigint,
          'values are compared after the cast');

CALL start_over();
\ir ../lib/any_case.sql
\if :icu
CREATE TABLE people (name text COLLATE any_case PRIMARY KEY, amount integer);
SELECT model_define('people', $$
    SELECT CASE amount WHEN 1 THEN 'ann' ELSE 'ANN' END COLLATE "C" AS name, amount
    FROM src WHERE dt = $1$$, 'upsert', key => '{name}');
CALL warehouse_run(sept(1), sept(2));
SELECT results_eq('SELECT amount FROM people', 'VALUES (2)', 'keys match by the table''s collation');
\endif

CALL start_over();
CREATE TABLE numbered (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, amount integer, doc json);
SELECT throws_ok($$SELECT model_define('numbered', 'SELECT json ''1'' AS doc', 'upsert', key => '{doc}')$$,
                 '42883', 'key column "doc" has type json, which has no equality');
SELECT model_define('numbered', 'SELECT 7 AS id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(sept(1), sept(2));
SELECT results_eq('SELECT id, amount FROM numbered', 'VALUES (7, 2)', 'the key may be an identity');
SELECT steps();

CALL start_over();
CREATE TABLE doubled (id, amount) AS VALUES (1, 1), (1, 5), (1, 1), (2, 5);
SELECT model_define('doubled', 'SELECT id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(sept(1), sept(2));
SELECT bag_eq('TABLE doubled', 'VALUES (1, 2), (1, 2), (1, 2), (2, 5)', 'every stored row of a key is updated');

CALL start_over();
CREATE TABLE spread (amount integer, id integer, dt date, PRIMARY KEY (id, dt)) PARTITION BY RANGE (dt);
CREATE TABLE spread_rest (dt date NOT NULL, id integer NOT NULL, amount integer);
ALTER TABLE spread ATTACH PARTITION spread_rest DEFAULT;
INSERT INTO spread VALUES (0, 1, sept(1)), (0, 2, sept(1));
SELECT model_define('spread', 'SELECT amount, id, sept(n) AS dt FROM src, generate_series(1, 2) n WHERE dt = $1',
                    'upsert', key => '{id,dt}');
CALL warehouse_run(sept(2), sept(3));
SELECT bag_eq($$SELECT amount, id, dt, tableoid = 'spread_rest'::regclass FROM spread$$,
              'VALUES (3, 1, sept(1), false), (0, 2, sept(1), false), (3, 1, sept(2), false)',
              'a row is updated while it leaves the default partition');
CALL warehouse_run(sept(4));
SELECT bag_eq('TABLE spread', 'VALUES (4, 1, sept(1)), (0, 2, sept(1)), (4, 1, sept(2))', 'and is then found in its own');

CALL start_over();
CREATE TABLE odd_keys (name varchar(9), rounded numeric(3), amount integer);
CREATE TABLE rounded_keys (LIKE odd_keys);
SELECT model_define(target, $$SELECT ('NULL,''"' || id)::varchar(9) AS name, id + 0.4 AS rounded, amount FROM src WHERE dt = $1$$,
                    'upsert', key => ARRAY[key])
FROM (VALUES ('odd_keys', 'name'), ('rounded_keys', 'rounded')) models (target, key);
CALL warehouse_run(sept(1), sept(3));
SELECT put('src', sept(3), 7, id => 2);
CALL warehouse_run(sept(3));
SELECT bag_eq('SELECT rounded, amount FROM odd_keys UNION ALL SELECT rounded, amount FROM rounded_keys',
              'VALUES (1, 2), (2, 7), (1, 2), (2, 7)', 'a retracted key is found on an earlier day, however it is spelled or cast');

-- Without a day column, and reading itself.
CALL start_over();
CREATE TABLE best (id integer, amount integer);
SELECT model_define('best', $$
    SELECT id, greatest(s.amount, b.amount) AS amount
    FROM src s LEFT JOIN best b USING (id) WHERE dt = $1$$, 'upsert', key => '{id}');
SELECT model_define('copy', 'TABLE best', 'table');
CALL warehouse_run(sept(1));
CALL warehouse_run(sept(3));
SELECT is(steps(), 'best 1, copy 1, best 3, copy 3', 'an upsert catches up');
SELECT put('src', sept(2), 50);
CALL warehouse_run(sept(3));
SELECT is(steps(), 'best 2, copy 3', 'one that reads itself is replayed once');
SELECT is((SELECT amount FROM copy), 50, 'each day seeing the one before');

CALL start_over();
DELETE FROM src WHERE dt = sept(2);
SELECT model_define('u', 'SELECT id, amount, dt FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(sept(1), sept(3));
SELECT steps();
CALL warehouse_run(sept(3));
SELECT is(steps(), '', 'a day that is still empty is not replayed');
INSERT INTO src VALUES (1, 20, sept(2)), (2, 20, sept(2));
CALL warehouse_run(sept(3));
SELECT results_eq('SELECT amount FROM u ORDER BY id', 'VALUES (3), (20)',
                  'a late file is taken in, and does not undo the days after it');

CALL start_over();
CREATE TABLE u AS VALUES (5, 0, sept(2)), (6, 0, current_date + 100);
ALTER TABLE u RENAME column1 TO id;
ALTER TABLE u RENAME column2 TO amount;
ALTER TABLE u RENAME column3 TO dt;
SELECT model_define('u', 'SELECT id, amount, dt FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(sept(4));
SELECT results_eq($$SELECT day - sept(0) FROM warehouse_catalog.ledger WHERE target = 'u'::regclass ORDER BY 1$$,
                  'VALUES (2), (3), (4)', 'an existing table catches up from its newest past day');
SELECT model_define('big', 'SELECT g AS id, md5(g || $1::text) FROM generate_series(1, 20000) g',
                    'upsert', key => '{id}');
SET work_mem = '64kB';
CALL warehouse_run(sept(2), sept(3), '{big}');
CALL warehouse_run(sept(1), targets => '{big}');
SELECT is((SELECT count(*) FROM big WHERE md5 = md5(id || '2024-09-03')), 20000::bigint,
          'rows spill to disk');

CREATE ROLE upsert_heir;
ALTER TABLE big OWNER TO upsert_heir;
SELECT table_owner_is('w', 'big_origins', 'upsert_heir', 'its origins follow it to a new owner');
DROP TABLE big;
SELECT hasnt_table('w', 'big_origins', 'and go with it');
DROP ROLE upsert_heir;

SELECT * FROM finish();
