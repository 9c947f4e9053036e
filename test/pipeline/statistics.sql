-- What a step has written has statistics before its readers are planned.
SELECT plan(3);

CREATE TABLE changes AS
SELECT n AS id, date '2024-03-01' + n % 2 AS made, n AS amount, date '2024-03-02' AS dt
FROM generate_series(1, 2000) n;
CREATE TABLE newest (id integer, made date, PRIMARY KEY (id, made)) PARTITION BY RANGE (made);
SELECT FROM model_define('newest', 'SELECT id, made FROM changes WHERE dt = $1', kind => 'upsert',
                         day_column => 'made', key => '{id, made}');
SELECT FROM zip_define('history', 'changes', key => '{id}', day_column => 'dt');
SELECT FROM topic_define('totals', 'changes', key => '{id}', day_column => 'dt', measures => '{amount}');

CREATE VIEW analyzed AS
SELECT relname::text, reltuples::integer FROM pg_class
WHERE relname ~ '^(newest|history|totals)' AND relname IN (SELECT tablename FROM pg_stats);

CALL warehouse_run('2024-03-02');
SELECT bag_eq('TABLE analyzed',
              $$VALUES ('newest_p20240301', 1000), ('newest_p20240302', 1000), ('history', 2000), ('totals', 2000)$$,
              'a first load is analyzed');

INSERT INTO changes VALUES (2001, '2024-03-01', 1, '2024-03-03'), (2002, '2024-03-03', 1, '2024-03-03');
CALL warehouse_run('2024-03-03');
SELECT bag_eq($$SELECT * FROM analyzed WHERE relname ~ '^newest'$$,
              $$VALUES ('newest_p20240301', 1000), ('newest_p20240302', 1000), ('newest_p20240303', 1)$$,
              'so is a new partition, but not one that has barely grown');

INSERT INTO changes SELECT n, '2024-03-01', 1, '2024-03-04' FROM generate_series(3001, 5000) n;
CALL warehouse_run('2024-03-04');
SELECT is((SELECT reltuples FROM analyzed WHERE relname = 'newest_p20240301'), 3001, 'and one that has tripled');

SELECT * FROM finish();
