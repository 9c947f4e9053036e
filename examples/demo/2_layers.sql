
-- Now a warehouse on top of that zipper.  The source has three days of loans.
CREATE TABLE ods_loan (id integer, product_id integer, amount numeric, dt date);
INSERT INTO ods_loan VALUES
    (1, 5756, 3000, '2024-09-23'), (2, 5757, 90000, '2024-09-23'),
    (3, 5756, 5000, '2024-09-24'), (4, 5758, 20000, '2024-09-24'),
    (5, 5756, 4000, '2024-09-25'), (6, 5785, 15000, '2024-09-25');

-- A model is a query with $1 as the day.  Each loan gets the term of its day.
SELECT model_define('dwd_loan', $$
    SELECT l.id, l.amount, p.name AS product, p.term
    FROM ods_loan l LEFT JOIN dim_product_zip p
      ON p.id = l.product_id AND l.dt BETWEEN p.start_dt AND p.end_dt
    WHERE l.dt = $1 $$);

-- A check is a query that must find nothing.
SELECT check_define('dwd_loan', 'known product',
    'SELECT id FROM dwd_loan WHERE dt = $1 AND product IS NULL');

-- A topic keeps running totals, one row for each product.
SELECT topic_define('dwt_product', 'dwd_loan', key => '{product}',
                    day_column => 'dt', measures => '{amount}');

-- Nobody lists dependencies: they come from the queries.
SELECT * FROM warehouse_lineage();

-- One call builds two nights, and merges the one that was undone above.
CALL warehouse_run('2024-09-23', through => '2024-09-24');
SELECT * FROM dwd_loan ORDER BY id;

-- Loan 6 names a product that does not exist, so this night is meant to fail.
\set ON_ERROR_STOP off
CALL warehouse_run('2024-09-25');
\set ON_ERROR_STOP on

-- None of the bad day is visible, and what depends on it waits.
SELECT target, state, newest_day FROM warehouse_catalog.status;

-- Correct the source, and make the same call.
UPDATE ods_loan SET product_id = 5758 WHERE id = 6;
CALL warehouse_run('2024-09-25');

-- Days later, an amount of the first night proves wrong.  The same call finds it.
UPDATE ods_loan SET amount = 9000 WHERE id = 2;
CALL warehouse_run('2024-09-25');
SELECT product, amount_first_day, amount_last_day, amount_days, amount_total
FROM dwt_product ORDER BY product;
