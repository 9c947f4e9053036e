-- Trying an upsert's empty days again costs a check for each, not one for each pair of days.
SELECT plan(2);

CREATE TABLE changes AS SELECT 1 AS id, date '2024-03-21' AS dt;
CREATE SEQUENCE checks_run;
SELECT FROM model_define('newest', 'SELECT id FROM changes WHERE dt = $1', kind => 'upsert', key => '{id}');
CALL warehouse_run('2024-03-01', '2024-03-21');

SELECT FROM check_define('changes', 'counted', $$SELECT WHERE nextval('checks_run') < 0 AND $1 IS NOT NULL$$);
CALL warehouse_run('2024-03-21');
SELECT is((SELECT last_value FROM checks_run), 20::bigint, 'twenty empty days, twenty checks');

INSERT INTO changes VALUES (2, '2024-03-05');
CALL warehouse_run('2024-03-21');
SELECT bag_eq('SELECT id FROM newest', '{1, 2}'::integer[], 'a late day is still taken in');

SELECT * FROM finish();
