-- The product zipper of a lender, and the shop zipper of a marketplace.
SELECT no_plan();

CREATE TABLE ods_product (id int, term int, rate numeric, dt text);
CREATE TABLE dim_product_zip (id int, term int, rate numeric, etl_time timestamp DEFAULT now(),
                              start_dt text, end_dt text);
INSERT INTO ods_product VALUES (5756, 5, 0.08, '2024-09-23'), (5757, 6, 0.09, '2024-09-23'),
                               (5756, 12, 0.08, '2024-09-24'), (5758, 3, 0.07, '2024-09-24');
DO $$ BEGIN
    PERFORM zip_define('dim_product_zip', 'ods_product', '{id}', day_column => 'dt');
    PERFORM zip_merge('dim_product_zip', '2024-09-23');
    PERFORM zip_merge('dim_product_zip', '2024-09-24');
END $$;
SELECT results_eq(
    'SELECT id, term, start_dt, end_dt FROM dim_product_zip WHERE etl_time IS NOT NULL ORDER BY 1, 3',
    $$VALUES (5756, 5, '2024-09-23', '2024-09-23'), (5756, 12, '2024-09-24', '9999-12-31'),
             (5757, 6, '2024-09-23', '9999-12-31'), (5758, 3, '2024-09-24', '9999-12-31')$$,
    'product 5756 has two versions that do not overlap');

CREATE TABLE ods_shop (id int, level int, modified timestamp, dt text) PARTITION BY LIST (dt);
CREATE TABLE ods_shop_1 PARTITION OF ods_shop FOR VALUES IN ('2020-06-29');
CREATE TABLE ods_shop_2 PARTITION OF ods_shop FOR VALUES IN ('2020-06-30');
CREATE TABLE ods_shop_3 PARTITION OF ods_shop FOR VALUES IN ('2020-07-01');
INSERT INTO ods_shop
SELECT 100000 + id, level, dt::date + time '13:00', dt
FROM (VALUES ('2020-06-29', '{50,52,53,54,55}'::int[], '{1,1,1,1,1}'::int[]),
             ('2020-06-30', '{56,57,58,53,55}', '{1,1,1,2,3}'),
             ('2020-07-01', '{59,60,61,53,58}', '{1,1,1,2,3}')) days (dt, ids, levels),
     unnest(ids, levels) shops (id, level);

SELECT is(zip_define('shop', 'ods_shop', '{id}', start_column => 'startdate', end_column => 'enddate'),
          to_regclass('shop'), 'the day column defaults to the partition key');
SELECT columns_are('shop', '{id,level,modified,startdate,enddate}');
SELECT col_is_pk('shop', '{id,startdate}'::name[]);
CREATE VIEW shop_counts AS
SELECT count(*) || ' versions, ' || count(*) FILTER (WHERE enddate = '9999-12-31') || ' open' AS counts FROM shop;

SELECT is(zip_merge('shop', '2020-06-29')::text, '(5,0,0,0)', 'the first day');
SELECT is(zip_merge('shop', '2020-06-30')::text, '(3,2,0,0)', 'the second');
SELECT is(zip_merge('shop', '2020-07-01')::text, '(3,2,0,0)', 'the third');
SELECT is(zip_merge('shop', '2020-07-01')::text, '(0,0,0,5)', 'a rerun duplicates nothing');
SELECT is(counts, '15 versions, 11 open') FROM shop_counts;
SELECT is(zip_rollback('shop', '2020-06-30')::text, '(5,2)', 'back one day');
SELECT is(counts, '10 versions, 8 open') FROM shop_counts;
SELECT is(zip_rollback('shop', '2020-06-29')::text, '(5,2)', 'back another');
SELECT is(counts, '5 versions, 5 open') FROM shop_counts;

SELECT is(zip_merge(zip_define('shop_by_time', 'ods_shop', '{id}', changed_at => 'modified'), '2020-07-01')::text,
          '(11,3,0,1)', 'a first merge takes the whole history, and changed_at is not compared');
SELECT is(count(*), 14::bigint) FROM shop_by_time;

SELECT * FROM finish();
