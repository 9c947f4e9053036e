SELECT * FROM no_plan();

CREATE FUNCTION names(regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(partition::text, ' ') FROM partition_list($1)
$$;
CREATE FUNCTION expire(parent regclass, today date, force boolean = false) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(partition_name, ' ') FROM partition_retain(parent, 0, today, force => force)
$$;

CREATE TABLE r (dt date) PARTITION BY RANGE (dt);
CREATE TABLE ancient PARTITION OF r FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE r_p20990101 PARTITION OF r FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE r_p19990101 PARTITION OF r FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE future PARTITION OF r FOR VALUES FROM ('2025-01-01') TO (MAXVALUE);
CREATE TABLE rest PARTITION OF r DEFAULT;
INSERT INTO r VALUES ('2024-01-05'), ('2024-02-05');
SELECT results_eq($$SELECT * FROM partition_retain('r', 28, '2024-02-29', dry_run => true)$$,
                  $$VALUES ('public.r_p20990101', date '2024-01-01', date '2024-01-31')$$, 'bounds count, not names');
SELECT is(count(*), 2::bigint, 'a dry run removes nothing') FROM r;
SELECT is_empty($$SELECT FROM partition_retain('r', 29, '2024-02-29')$$, 'a last day of today - keep_days stays');
SELECT is_empty($$SELECT FROM partition_retain('r', 2147483647)$$, 'the largest keep_days');
SELECT throws_ok($$SELECT expire('r', '2030-01-01')$$, '55000', NULL, 'empty partitions do not satisfy the guard');
SELECT is(expire('r', '2024-02-29'), 'public.r_p20990101');
SELECT results_eq($$SELECT min(day)::text, count(*) FROM warehouse_catalog.ledger WHERE expired$$,
                  $$VALUES ('2024-01-01', 31::bigint)$$, 'the ledger marks the days');
SELECT is(expire('r', '2030-01-01', force => true), 'public.r_p19990101');
SELECT is(names('r'), 'ancient future rest', 'unbounded and default partitions stay');

CREATE TABLE l (dt text) PARTITION BY LIST (dt);
CREATE TABLE l_old PARTITION OF l FOR VALUES IN ('2024-01-01', '2024-01-03');
CREATE TABLE l_both PARTITION OF l FOR VALUES IN ('2024-01-02', '2024-09-01');
CREATE TABLE l_null PARTITION OF l FOR VALUES IN ('2024-01-04', NULL);
CREATE TABLE l_word PARTITION OF l FOR VALUES IN ('2024-01-05', 'latest');
SELECT is(expire('l', '2024-06-01'), 'public.l_old', 'a list expires only if all its values are old days');

CREATE TABLE by_id (id integer) PARTITION BY RANGE (id);
CREATE TABLE ids_1 PARTITION OF by_id FOR VALUES FROM (0) TO (10000000);
CREATE TABLE ids_2 PARTITION OF by_id FOR VALUES FROM (10000000) TO (20000000);
SELECT throws_ok($$SELECT expire('by_id', '2024-01-01', force => true)$$, '42809', NULL,
                 'numbers that are no days never expire');

CREATE TABLE shifted (at timestamp) PARTITION BY RANGE (at);
CREATE TABLE shift PARTITION OF shifted FOR VALUES FROM ('2024-01-01 06:00') TO ('2024-01-02 06:00');
SELECT is(expire('shifted', '2024-01-02'), NULL, 'part of a kept day keeps a partition');
SELECT is(expire('shifted', '2024-01-03'), 'public.shift');

CREATE SCHEMA "Old Data";
CREATE TABLE a (id integer, dt integer, PRIMARY KEY (id, dt)) PARTITION BY LIST (dt);
SELECT lives_ok($$SELECT partition_define('a', archive => '"Old Data"', bucket_column => 'id', buckets => 2)$$);
SELECT is(partition_overwrite('a', 'SELECT generate_series(1, 9) AS id', '2024-01-01'), 9::bigint);
SELECT is(expire('a', '2024-02-01', force => true), 'public.a_p20240101');
SELECT is(partition_overwrite('a', 'SELECT 1 AS id', '2024-01-01'), 1::bigint);
SELECT is(expire('a', '2024-02-01', force => true), 'public.a_p20240101');
SELECT is(count(*), 9::bigint, 'the archive has the rows') FROM "Old Data".a_p20240101;
SELECT is(count(*), 1::bigint, 'also of a day that expires twice') FROM "Old Data".a_p20240101_again;
SELECT is_empty($$SELECT FROM pg_class WHERE relname LIKE 'a\_p2%' AND relnamespace = 'public'::regnamespace$$,
                'buckets go with their day');

CREATE TABLE o (id integer, dt date, PRIMARY KEY (id, dt)) PARTITION BY RANGE (dt);
CREATE TABLE o_lines (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES o);
SELECT is(partition_overwrite('o', $$SELECT 1 AS id, date '2024-01-01' + generate_series(0, 3) AS dt$$), 4::bigint);
INSERT INTO o_lines VALUES (1, '2024-01-02');
SELECT is(expire('o', '2024-01-02'), 'public.o_p20240101', 'a partition that no row refers to expires');
SELECT throws_ok($$SELECT expire('o', '2024-01-03')$$, '23503', NULL, 'one that a row refers to does not');
TRUNCATE o_lines;
CREATE VIEW on_partition AS TABLE o_p20240103;
SELECT throws_ok($$SELECT expire('o', '2024-01-04')$$, '2BP01', NULL, 'nothing is dropped by cascade');

SELECT current_setting('server_version_num')::integer >= 180000 AS has_unenforced_keys \gset
\if :has_unenforced_keys
DROP TABLE o_lines;
CREATE TABLE o_hints (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES o NOT ENFORCED);
SELECT is(expire('o', '2024-01-03'), 'public.o_p20240102', 'a key that is not enforced is no obstacle');
\endif

CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER cold FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE l_cold PARTITION OF l FOR VALUES IN ('2023-01-01') SERVER cold;
SELECT is(estimated_rows, NULL, 'a foreign partition is listed') FROM partition_list('l') WHERE first_day = '2023-01-01';
SELECT is(expire('l', '2024-01-01', force => true), 'public.l_cold', 'and expires');

SELECT * FROM finish();
