-- With little memory, the sorts spill and the sieve works in batches.
\ir ../lib/zipper.sql
SELECT no_plan();
SET maintenance_work_mem = '1MB';

CALL fresh($$mode => 'snapshot', changed_at => 'seq'$$, 'id text, val int, seq int, dt date');
INSERT INTO src SELECT md5(n::text), n, 1, d(1) FROM generate_series(1, 60000) n;
INSERT INTO src SELECT md5(n::text), CASE WHEN n % 7 = 0 THEN -n ELSE n END, 1, d(2) FROM generate_series(1001, 60500) n;
-- A second row for keys whose first repeats the stored version: 100 win, and 100 lose.
INSERT INTO src SELECT md5((7 * n + 1)::text), 0, n % 2 * 2, d(2) FROM generate_series(1001, 1200) n;

SELECT is(merged(1), '(60000,0,0,0)');
SELECT is(merged(2), format('(500,%s,1000,%s)', changed + 100, 59700 - 500 - changed - 100))
FROM (SELECT count(*) AS changed FROM generate_series(1001, 60000) n WHERE n % 7 = 0) expected;
SELECT bag_eq($$SELECT id, val FROM zip WHERE end_dt = '9999-12-31'$$,
              'SELECT DISTINCT ON (id) id, val FROM src WHERE dt = d(2) ORDER BY id, seq DESC');
SELECT is_empty($$SELECT * FROM zip_check('zip')$$);
SELECT lives_ok($$SELECT zip_rollback('zip', d(1))$$);
SELECT bag_eq('SELECT id, val, end_dt FROM zip', $$SELECT id, val, date '9999-12-31' FROM src WHERE dt = d(1)$$);
SELECT is_empty('SELECT * FROM pg_ls_tmpdir()', 'no temporary file is left');

SELECT * FROM finish();
