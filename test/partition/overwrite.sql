SELECT * FROM no_plan();

CREATE FUNCTION ids(n integer) RETURNS text LANGUAGE sql AS $$
    SELECT format('SELECT i AS id FROM generate_series(1, %s) i', n)
$$;
CREATE FUNCTION put(parent regclass, query text, day date = '2024-01-01') RETURNS integer LANGUAGE sql AS $$
    SELECT partition_overwrite(parent, query, day)::integer
$$;

-- Bad input, before and after the point where rows go to new storage.
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TABLE t (id integer NOT NULL CHECK (id < 1000000), code varchar(3), rank positive, dt date,
                UNIQUE (id, dt)) PARTITION BY RANGE (dt);
SELECT is(put('t', ids(7)), 7);
ALTER TABLE t_p20240101 ADD CHECK (id <> -5), ADD EXCLUDE (code WITH =);
CREATE TABLE t_before AS TABLE t;
SELECT throws_ok(format('SELECT put(''t'', %L)', format(
           'SELECT i AS id, NULL AS code, 1 AS rank, $1 AS dt FROM generate_series(1, %s) i UNION ALL %s', n, bad)),
       state, NULL, format('%s after %s rows', what, n))
FROM (VALUES ('SELECT 0, NULL, 1, $1 + 1', '23514', 'another day'),
             ('SELECT 0, NULL, 1, NULL', '22004', 'no day'),
             ('SELECT 1 / (random() * 0)::integer, NULL, 1, $1', '22012', 'a failing query'),
             ('SELECT 1, NULL, 1, $1', '23505', 'a duplicate'),
             ('SELECT NULL, NULL, 1, $1', '23502', 'a NULL'),
             ('SELECT 1000000, NULL, 1, $1', '23514', 'a check'),
             ('SELECT -5, NULL, 1, $1', '23514', 'a check of the partition'),
             ('SELECT 0, NULL, 0, $1', '23514', 'a check of a domain'),
             ('SELECT 0, ''long'', 1, $1', '22001', 'a long value'),
             ('VALUES (0, ''a'', 1, $1), (-1, ''a'', 1, $1)', '23P01', 'an exclusion')) c (bad, state, what),
     unnest('{5,3000}'::integer[]) n;
SELECT throws_ok($$SELECT put('t', ids(0))$$, '55000', NULL, 'no rows');
SELECT bag_eq('TABLE t', 'TABLE t_before', 'every old row is still there');
SELECT is(partition_overwrite('t', 'SELECT id, dt FROM t WHERE false'), 0::bigint, 'no rows name no days');
SELECT is(partition_overwrite('t', ids(0), '2024-01-01', force => true), 0::bigint);
SELECT is_empty('TABLE t', 'force empties a day');
SELECT is(put('t', ids(0)), 0, 'an empty day may stay empty');
SELECT put('t', ids(1)) AS one, put('t', ids(2)) AS two, put('t', ids(3)) AS three \gset
SELECT is(count(*), 3::bigint, 'several overwrites in one statement') FROM t;

-- Columns.
CREATE TABLE wide (gone integer, n integer GENERATED ALWAYS AS IDENTITY, "金额 x" numeric(6, 1), id bigint,
                   seen date, body text, note text DEFAULT 'none',
                   half bigint GENERATED ALWAYS AS (id / 2) STORED, dt integer) PARTITION BY LIST (dt);
ALTER TABLE wide DROP gone;
CREATE FUNCTION check_columns(rows integer) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM put('wide', format($q$
        SELECT CASE WHEN i = 2 THEN (SELECT string_agg(md5(j::text), '') FROM generate_series(1, 999) j) END AS body,
               '2020-02-03' AS seen, i AS id, 1.26 AS "金额 x" FROM generate_series(1, %s) i ORDER BY -i;$q$, rows));
    RETURN NEXT results_eq(
        'SELECT count(DISTINCT n)::integer, max("金额 x"), max(seen), max(note), max(half)::integer, max(length(body)) FROM wide',
        format($q$VALUES (%s, 1.3, date '2020-02-03', 'none', %s, 31968)$q$, rows, rows / 2),
        rows || ' rows: by name, cast, with defaults');
    CREATE TABLE wide_before AS TABLE wide;
    PERFORM put('wide', 'SELECT * FROM wide WHERE dt = day_id($1)');
    RETURN NEXT bag_eq('TABLE wide', 'TABLE wide_before', 'the query may read what it replaces');
    DROP TABLE wide_before;
END
$$;
SELECT check_columns(4);
SELECT check_columns(4000);

-- Seeded: small overwrites leave the rows that come back where they are, and write the rest.
CREATE TABLE same (n integer, x numeric, body text, twice integer GENERATED ALWAYS AS (n * 2) STORED, dt date)
    PARTITION BY LIST (dt);
CREATE TABLE same_day (dt date, gone integer, body text, twice integer GENERATED ALWAYS AS (n * 2) STORED,
                       x numeric, n integer);
ALTER TABLE same_day DROP gone;
ALTER TABLE same ATTACH PARTITION same_day FOR VALUES IN ('2024-01-01');
CREATE FUNCTION check_unchanged() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE incoming AS
        SELECT nullif((random() * 3)::integer, 0) AS n, (ARRAY[1.0, 1.00])[1 + (random() < 0.5)::integer] AS x,
               (ARRAY['', repeat('long', 2000)])[(random() * 2)::integer] AS body
        FROM generate_series(0, (random() * 30)::integer);
    CREATE TABLE before AS SELECT ctid AS place, (n, x, md5(body))::text AS whole FROM same;
    RETURN NEXT is(put('same', 'TABLE incoming'), count(*)::integer, 'every new row counts') FROM incoming;
    RETURN NEXT bag_eq('SELECT n, x::text, md5(body), twice FROM same',
                       'SELECT n, x::text, md5(body), n * 2 FROM incoming', 'the table has the new rows');
    RETURN NEXT bag_eq('SELECT whole FROM before JOIN same ON same.ctid = place',
                       'SELECT whole FROM before INTERSECT ALL SELECT (n, x, md5(body))::text FROM incoming',
                       'those that it had were not written again');
    DROP TABLE incoming, before;
END
$$;
SELECT setseed(0.2) \gset
SELECT check_unchanged() FROM generate_series(1, 8);
SET work_mem = '64kB';
SELECT is(put('same', 'SELECT generate_series(1, 1500) AS n'), 1500) FROM generate_series(1, 2);
SELECT is(sum(n), 1500::bigint * 1501 / 2, 'also with too little memory to compare them') FROM same;
RESET work_mem;

-- Partitions that hold more than the day.
CREATE TABLE months (id integer, dt timestamp) PARTITION BY RANGE (dt);
CREATE TABLE months_old PARTITION OF months FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE months_1 PARTITION OF months FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE months_rest PARTITION OF months DEFAULT;
INSERT INTO months SELECT -1, generate_series(timestamp '2023-12-01', '2024-02-29 23:00', '1 hour');
SELECT is(put('months', ids(3000), day), 3000) FROM unnest('{2023-12-31,2024-01-15,2024-02-10}'::date[]) day;
SELECT results_eq('SELECT count(*) FILTER (WHERE id < 0), count(*) FILTER (WHERE id > 0) FROM months',
                  'VALUES (88::bigint * 24, 9000::bigint)', 'only the day goes: unbounded, month and default');
SELECT is_empty('TABLE months_rest', 'the rest of the month moved in');

CREATE TABLE hours (id integer, dt timestamp) PARTITION BY RANGE (dt);
CREATE TABLE morning PARTITION OF hours FOR VALUES FROM ('2024-01-01') TO ('2024-01-01 12:00');
CREATE TABLE evening PARTITION OF hours FOR VALUES FROM ('2024-01-01 12:00') TO ('2024-01-02');
INSERT INTO hours VALUES (-1, '2024-01-01 01:00'), (-1, '2024-01-01 13:00');
SELECT is(put('hours', ids(5000)), 5000);
SELECT is(min(id), 1, 'a day in several partitions, of which one gets no row') FROM hours;

-- A model's table may have no partitions.
CREATE TABLE unpartitioned (id integer PRIMARY KEY, dt text);
INSERT INTO unpartitioned VALUES (-1, '20231231');
SELECT model_define('unpartitioned', ids(3000), period => NULL) \gset
CALL warehouse_run('2024-01-01', force => true, rebuild => '{unpartitioned}');
SELECT results_eq('SELECT dt, count(*)::integer FROM unpartitioned GROUP BY 1 ORDER BY 1',
                  $$VALUES ('20231231', 1), ('20240101', 3000)$$, 'one day of a plain table, in its format');

-- Statistics, dead rows, and what hangs on a partition.
CREATE ROLE partition_loader;
CREATE TABLE s (id integer, dt date, PRIMARY KEY (id, dt)) PARTITION BY LIST (dt);
SELECT is(put('s', ids(20)), 20);
SELECT is(estimated_rows, 20::bigint, 'a few rows get statistics') FROM partition_list('s');
CREATE VIEW s_view AS TABLE s_p20240101;
GRANT SELECT ON s_p20240101 TO partition_loader;
SELECT is(put('s', ids(10000)), 10000);
SELECT pg_relation_size('s_p20240101') AS bytes \gset
SELECT is(put('s', ids(10000)), 10000);
SELECT is(pg_relation_size('s_p20240101'), :bytes::bigint, 'no dead rows');
SELECT cmp_ok((histogram_bounds::text::integer[])[11], '>', 9900, 'many rows get statistics, from a small sample')
FROM pg_stats WHERE tablename = 's_p20240101' AND attname = 'id';
SELECT is(count(*), 10000::bigint, 'a view keeps working') FROM s_view;
SELECT ok(has_table_privilege('partition_loader', 's_p20240101', 'SELECT'), 'and a grant');
SET enable_seqscan = off;
SELECT is(count(*), 10::bigint, 'and the index') FROM s WHERE id > 9990;
RESET enable_seqscan;
BEGIN;
DECLARE open_cursor CURSOR FOR SELECT id FROM s;
SELECT put('s', ids(3000)) \gset
MOVE ALL FROM open_cursor;
\set moved :ROW_COUNT
COMMIT;
SELECT is(ARRAY[:moved, count(*)::integer], ARRAY[10000, 3000], 'an open cursor keeps its rows') FROM s;
BEGIN;
SELECT put('s', ids(4000)), put('s', ids(5000)) AS again \gset
ROLLBACK;
SELECT is(count(*), 3000::bigint, 'a rollback brings the old rows back') FROM s;
SELECT results_eq($$SELECT day::text, row_count,
                           (SELECT max(last_day)::text FROM warehouse_catalog.edits e
                            WHERE e.target = l.target AND kind = 'c')
                    FROM warehouse_catalog.ledger l
                    WHERE target::regclass = 's'::regclass AND built_at IS NOT NULL$$,
                  $$VALUES ('2024-01-01', 3000::bigint, '2024-01-01')$$, 'the ledger');

-- Rights.
SET ROLE partition_loader;
SELECT throws_ok($$SELECT put('s', ids(1))$$, '42501', NULL, 'a stranger');
RESET ROLE;
GRANT SELECT, INSERT, DELETE ON s TO partition_loader;
SET ROLE partition_loader;
SELECT is(put('s', ids(2500)), 2500, 'a role that may insert and delete');
SELECT throws_ok($$SELECT put('s', ids(1), '2024-01-02')$$, '42501', NULL, 'cannot add partitions');
SELECT throws_ok($$SELECT put('s', 'SELECT id FROM t')$$, '42501', NULL, 'or read what it may not');
RESET ROLE;
ALTER TABLE s ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON s USING (id % 2 = 1);
SET ROLE partition_loader;
SELECT throws_ok($$SELECT put('s', ids(2500))$$, '42501', NULL, 'policies check new rows');
SELECT is(put('s', ids(1)), 1);
RESET ROLE;
SELECT is(count(*), 1251::bigint, 'and protect old ones') FROM s;
DROP OWNED BY partition_loader;
DROP ROLE partition_loader;

-- Triggers and foreign keys.
CREATE TABLE fired (what text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO fired VALUES (TG_LEVEL || ' ' || TG_OP); RETURN NULL; END $$;
CREATE TRIGGER each_statement AFTER INSERT OR DELETE ON s EXECUTE FUNCTION note();
SELECT is(put('s', ids(2100)), 2100);
DROP TRIGGER each_statement ON s;
CREATE TRIGGER each_row AFTER INSERT OR DELETE ON s_p20240101 FOR EACH ROW EXECUTE FUNCTION note();
SELECT is(put('s', ids(2200)), 2200);
DROP TRIGGER each_row ON s_p20240101;
SELECT results_eq('SELECT what, count(*)::integer FROM fired GROUP BY 1 ORDER BY 1',
    $$VALUES ('ROW DELETE', 2100), ('ROW INSERT', 2200), ('STATEMENT DELETE', 1), ('STATEMENT INSERT', 1)$$,
    'triggers fire');
CREATE TABLE lines (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES s) PARTITION BY LIST (dt);
SELECT throws_ok($$SELECT put('lines', ids(2201))$$, '23503', NULL, 'new rows must have what they refer to');
SELECT is(put('lines', ids(2200)), 2200);
SELECT throws_ok($$SELECT put('s', ids(2199))$$, '23503', NULL, 'a row that is referred to cannot go');
SELECT is(put('s', ids(2300)), 2300, 'unless its key comes back');

-- Parallel queries, into a column whose default a worker could not compute.
CREATE TABLE big AS SELECT generate_series(1, 50000) AS id;
CREATE FUNCTION process() RETURNS integer LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN pg_backend_pid(); END';
CREATE TABLE p (n serial, id integer, pid integer, dt date) PARTITION BY RANGE (dt);
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT is(put('p', 'SELECT id, process() AS pid FROM big'), 50000);
SELECT ok(bool_and(pid <> pg_backend_pid()) AND count(DISTINCT n) = 50000, 'workers ran the query') FROM p;

-- A name means what it does to the caller.
CREATE TEMP TABLE big AS SELECT 1 AS id;
SELECT is(put('p', 'TABLE big'), 1, 'a temporary table hides a permanent one');

SELECT * FROM finish();
