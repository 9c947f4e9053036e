-- Every key type under both strategies, by small and by large overwrites.
SELECT * FROM no_plan();
SET timezone = 'Asia/Shanghai';

CREATE FUNCTION check_key(type text, strategy text, written text, n integer) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    label text := format('%s by %s, %s rows: ', type, strategy, n);
    rows text := format('SELECT i AS id FROM generate_series(1, %s) i', n);
    storage oid;
BEGIN
    EXECUTE format('CREATE TABLE t (id integer, dt %s, PRIMARY KEY (id, dt)) PARTITION BY %s (dt)',
                   type, strategy);
    RETURN NEXT is(count(*), 3::bigint, label || 'three days make three partitions')
        FROM partition_create('t', '2024-02-28', '2024-03-01');
    RETURN NEXT is_empty($q$SELECT partition_create('t', '2024-02-29')$q$, label || 'once');

    PERFORM partition_overwrite('t', 'SELECT 1 AS id', day)
        FROM unnest('{2024-02-28,2024-02-29,2024-03-01}'::date[]) day;
    storage := pg_relation_filenode('t_p20240229');
    RETURN NEXT is(partition_overwrite('t', rows, '2024-02-29'), n::bigint, label || 'the count');
    RETURN NEXT is(pg_relation_filenode('t_p20240229') <> storage, n > 100,
                   label || 'only many rows get new storage');
    RETURN NEXT results_eq('SELECT dt::text, count(*) FROM t_p20240229 GROUP BY 1',
        format('VALUES (%L, %s::bigint)', written, n), label || 'the day is filled in');
    RETURN NEXT is(count(*), n + 2::bigint, label || 'the neighbours stay') FROM t;

    PERFORM partition_overwrite('t', format(
        $q$SELECT i AS id, date '2024-03-01' + i %% 2 AS dt FROM generate_series(1, %s) i$q$, 2 * n));
    RETURN NEXT results_eq(
        $q$SELECT first_day::text, last_day - first_day,
                  (SELECT count(*)::integer FROM t WHERE tableoid = partition)
           FROM partition_list('t')$q$,
        format($q$VALUES ('2024-02-28', 0, 1), ('2024-02-29', 0, %1$s), ('2024-03-01', 0, %1$s),
                         ('2024-03-02', 0, %1$s)$q$, n),
        label || 'without a day, the days returned are replaced');
    RETURN NEXT results_eq($q$SELECT last_day::text FROM partition_retain('t', 2, '2024-03-03')$q$,
        ARRAY['2024-02-28', '2024-02-29'], label || 'retention keeps today - keep_days');
    RETURN NEXT is(count(*), 2::bigint * n, label || 'and its rows') FROM t;
    DROP TABLE t;
END
$$;

CREATE DOMAIN business_day AS date CHECK (VALUE > '2000-01-01');
SELECT format('SELECT check_key(%L, %L, %L, %s)', type, strategy, written, n)
FROM (VALUES ('date', '2024-02-29'), ('timestamp', '2024-02-29 00:00:00'),
             ('timestamptz', '2024-02-29 00:00:00+08'), ('integer', '20240229'),
             ('bigint', '20240229'), ('text', '2024-02-29'), ('varchar(10)', '2024-02-29'),
             ('char(8)', '20240229'), ('business_day', '2024-02-29')) k (type, written),
     unnest('{range,list}'::text[]) strategy, unnest('{3,2500}'::integer[]) n \gexec

-- The query may give the day in any form.
CREATE TABLE as_id (dt integer) PARTITION BY LIST (dt);
CREATE TABLE as_date (dt date) PARTITION BY RANGE (dt);
CREATE TABLE as_text (dt text) PARTITION BY LIST (dt);
CREATE TABLE as_text_1 PARTITION OF as_text FOR VALUES IN ('20240101');
SELECT is(partition_overwrite(t, format('SELECT %s AS dt', value), '2024-09-23'), 1::bigint,
          format('%s goes into %s', value, t))
FROM unnest('{as_id,as_date,as_text}'::regclass[]) t,
     unnest(ARRAY['$1', '20240923', '''2024/09/23''', '''2024-09-23''::char(12)',
                  'timestamp ''2024-09-23 23:59''', 'timestamptz ''2024-09-22 16:00Z''']) value;
SELECT is(dt, '20240923', 'text follows the existing partitions') FROM as_text;

CREATE TABLE first_rows (dt text) PARTITION BY RANGE (dt);
SELECT is(partition_overwrite('first_rows', $$SELECT '2024/09/23 03:00' AS dt$$, '2024-09-23'), 1::bigint);
SELECT is(partition_overwrite('first_rows', $$SELECT '20240924 04:00' AS dt$$), 1::bigint);
SELECT results_eq('SELECT dt FROM first_rows ORDER BY 1', ARRAY['2024/09/23 03:00', '2024/09/24 04:00'],
                  'with no partitions, the first row sets the format; times are kept');

CREATE TABLE mixed (id integer, dt text) PARTITION BY LIST (dt);
CREATE TABLE mixed_iso PARTITION OF mixed FOR VALUES IN ('2024-09-23');
CREATE TABLE mixed_compact PARTITION OF mixed FOR VALUES IN ('20240923');
CREATE TABLE mixed_rest PARTITION OF mixed DEFAULT;
INSERT INTO mixed VALUES (-1, '2024-09-23'), (-2, '20240923'), (-3, '2024-09-23 10:00'), (-4, 'none');
SELECT is(partition_overwrite('mixed', 'SELECT generate_series(1, 5000) AS id', '2024-09-23'), 5000::bigint);
SELECT results_eq('SELECT id FROM mixed WHERE id < 0', ARRAY[-4], 'a day goes in all its spellings');

-- Hive's partition of current rows.
CREATE TABLE current_rows (id integer, dt text) PARTITION BY RANGE (dt);
SELECT is(partition_overwrite('current_rows', 'SELECT 1 AS id', '9999-12-31'), 1::bigint);
SELECT is(partition_overwrite('current_rows', 'SELECT 2 AS id', '9999-12-31'), 1::bigint);
SELECT results_eq($$SELECT first_day::text, last_day::text, (SELECT sum(id) FROM current_rows)
                    FROM partition_list('current_rows')$$,
                  $$VALUES ('9999-12-31', '9999-12-31', 2::bigint)$$, 'the last day there is');

-- Keys that count something other than days.
CREATE FUNCTION with_partition(type text, strategy text, bound text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL client_min_messages = warning;
    DROP TABLE IF EXISTS k;
    EXECUTE format('CREATE TABLE k (id integer, dt %s) PARTITION BY %s (dt)', type, strategy);
    EXECUTE format('CREATE TABLE theirs PARTITION OF k FOR VALUES %s', bound);
END
$$;
CREATE TABLE calls (call text);
INSERT INTO calls VALUES ($$partition_define('k')$$), ($$partition_create('k', '2024-05-01')$$),
    ($$partition_overwrite('k', 'SELECT 1 AS id', '2024-05-02')$$),
    ($$partition_overwrite('k', 'SELECT 20240503 AS dt')$$), ($$partition_retain('k', 0, dry_run => true)$$);
SELECT format($$SELECT FROM with_partition(%L, %L, %L);
                SELECT throws_ok('SELECT ' || call, '42809', '"k" is not partitioned by day', %3$L || ': ' || call)
                FROM calls$$, type, strategy, bound)
FROM (VALUES ('bigint', 'range', 'FROM (1714521600000) TO (1714608000000)'),
             ('integer', 'range', 'FROM (1714521600) TO (MAXVALUE)'),
             ('integer', 'range', 'FROM (202404) TO (202405)'), ('integer', 'list', 'IN (201011)'),
             ('text', 'list', $$IN ('2024-05')$$)) t (type, strategy, bound) \gexec
SELECT is(count(*), 1::bigint, 'such a table is still listed, and has gained nothing') FROM partition_list('k');
SELECT format($$SELECT FROM with_partition(%L, %L, %L);
                SELECT lives_ok('SELECT ' || call, %3$L || ' is a catch-all: ' || call) FROM calls$$, type, strategy, bound)
FROM (VALUES ('integer', 'range', 'FROM (MINVALUE) TO (0)'), ('integer', 'range', 'FROM (1) TO (20200101)'),
             ('integer', 'range', 'FROM (99999999) TO (2147483647)'), ('integer', 'list', 'IN (-1)'),
             ('text', 'list', $$IN ('unknown', NULL)$$), ('text', 'list', $$IN ('9999-99-99')$$)) t (type, strategy, bound) \gexec

SELECT * FROM finish();
