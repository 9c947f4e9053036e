-- With little memory, the sorts spill and the sieve works in batches.
\ir ../lib/zipper.sql
SELECT no_plan();
SET maintenance_work_mem = '1MB';

-- A table is read block by block, here with parallel workers.  A view is read by a query.
SET min_parallel_table_scan_size = 0;
CALL fresh($$mode => 'snapshot', changed_at => 'seq'$$, 'id text, val int, seq int, dt date');
INSERT INTO src SELECT md5(n::text), n, 1, d(1) FROM generate_series(1, 60000) n;
INSERT INTO src SELECT md5(n::text), CASE WHEN n % 7 = 0 THEN -n ELSE n END, 1, d(2) FROM generate_series(1001, 60500) n;
-- A second row for keys whose first repeats the stored version: 100 win, and 100 lose.
INSERT INTO src SELECT md5((7 * n + 1)::text), 0, n % 2 * 2, d(2) FROM generate_series(1001, 1200) n;
CREATE VIEW src_view AS TABLE src;
CREATE VIEW second_counts AS
SELECT format('(500,%s,1000,%s)', changed + 100, 59700 - 500 - changed - 100)
FROM (SELECT count(*) AS changed FROM generate_series(1001, 60000) n WHERE n % 7 = 0) expected;
CREATE TABLE second_rows AS SELECT DISTINCT ON (id) id, val FROM src WHERE dt = d(2) ORDER BY id, seq DESC;

SELECT is(merged(1), '(60000,0,0,0)');
SELECT is(merged(2), (TABLE second_counts));
SELECT bag_eq($$SELECT id, val FROM zip WHERE end_dt = '9999-12-31'$$, 'TABLE second_rows');
SELECT is_empty($$SELECT * FROM zip_check('zip')$$);
SELECT lives_ok($$SELECT zip_rollback('zip', d(1))$$);
SELECT bag_eq('SELECT id, val, end_dt FROM zip', $$SELECT id, val, date '9999-12-31' FROM src WHERE dt = d(1)$$);

SELECT FROM zip_merge(zip_define('zip', 'src_view', '{id}', 'dt', 'seq', 'snapshot'), d(1));
SELECT is(merged(2), (TABLE second_counts), 'from a view');
SELECT bag_eq($$SELECT id, val FROM zip WHERE end_dt = '9999-12-31'$$, 'TABLE second_rows');

UPDATE zip SET start_dt = start_dt - 9, end_dt = NULL WHERE val % 100 = 0;
INSERT INTO src VALUES ('a', 1, 1, d(3));
SELECT throws_like('SELECT merged(3)', '%has an unreadable period', 'an error ends the merge, whichever process meets it');
RESET min_parallel_table_scan_size;

-- Keys that sort by their bits, by an abbreviation or by neither, in memory and beyond it.
CREATE FUNCTION keys_out_of_order(key text, keys integer) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE zip, src CASCADE;
    EXECUTE format('CREATE TABLE src AS SELECT %s AS id, n %% 3 AS part, d(1) AS dt
                    FROM generate_series(-%2$s / 2, %2$s / 2) n ORDER BY hashint4(n)', key, keys);
    PERFORM zip_merge(zip_define('zip', 'src', '{id, part}', 'dt'), d(1));
    RETURN (SELECT abs(keys + 1 - count(*)) + count(*) FILTER (WHERE stored <> sorted)
            FROM (SELECT row_number() OVER (ORDER BY ctid) AS stored, row_number() OVER (ORDER BY id, part) AS sorted
                  FROM zip) numbered);
END
$$;
SELECT is(keys_out_of_order(key, keys), 0::bigint, format('a first load stores %s keys of %s in order', keys, key))
FROM unnest(ARRAY['n / 2', 'n * 1000000000000', 'CASE WHEN n % 2 = 0 AND abs(n) < 3 THEN 9223372036854775807 ELSE n END',
                  $$(repeat('long', 70) || n) COLLATE "C"$$, $$('a long prefix ' || n) COLLATE "C"$$, 'md5(n::text)::uuid', 'n / 7.0']) key,
     unnest('{100, 12000}'::integer[]) keys;

-- One key whose rows, and then versions, outgrow memory.
\set log 'id int, val int, body text, label text, at text, pos int, dt date'
CREATE VIEW hot AS
SELECT 1 AS id, n / 4 AS val, CASE WHEN n % 1000 = 1 THEN 'body ' || n END AS body, 'label ' || n AS label,
       (d(1) + n / 2 * interval '1 s')::text AS at, n AS pos, d(1) AS dt
FROM generate_series(1, 20000) n ORDER BY md5(n::text);
\set hot_log 'changed_at => ''at'', sequence => ''{pos}'', partial => ''{body}'', overwrite => ''{label}'''

CALL fresh(:'hot_log', :'log');
INSERT INTO src TABLE hot;
SELECT is(merged(1) || history(value => $$concat_ws(' ', val, body, label)$$),
          '(1,0,0,19999)1:5000 body 19001 label 20000[1,]', 'at day grain');

CALL fresh(:'hot_log' || $$, grain => 'instant'$$, :'log');
INSERT INTO src SELECT * FROM hot WHERE pos > 10000;
SELECT lives_ok('SELECT merged(1)');
INSERT INTO src SELECT * FROM hot WHERE pos <= 10000;
SELECT lives_ok('SELECT merged(1)');
SELECT bag_eq('SELECT val, body, label, start_dt FROM zip',
              $$SELECT n, 'body ' || least(n * 4 / 1000 * 1000 + 1, 19001), 'label 20000' AS label, d(1) + n * interval '2 s' AS start
                FROM generate_series(0, 5000) n$$, 'at instant grain');
SELECT is_empty($$SELECT * FROM zip_check('zip')$$);
SELECT is_empty('SELECT * FROM pg_ls_tmpdir()', 'no temporary file is left');

SELECT * FROM finish();
