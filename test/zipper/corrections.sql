-- Corrections retract, rows that only leave do not, and a history that is in doubt says so.
\ir ../lib/zipper.sql
SELECT no_plan();
SET client_min_messages = error;

CREATE PROCEDURE fresh_days(arguments text DEFAULT '') LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS zip, src;
    CREATE TABLE src (id int, val text, dt date, at timestamp) PARTITION BY RANGE (dt);
    CREATE TABLE src_rest PARTITION OF src DEFAULT;
    EXECUTE format($q$SELECT zip_define('zip', 'src', '{id}' %s)$q$, arguments);
END
$$;

CREATE PROCEDURE correct(n integer, condition text) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE corrected AS SELECT * FROM src WHERE dt = d(n);
    PERFORM partition_overwrite('src', 'SELECT * FROM corrected WHERE ' || condition, d(n), force => true);
    DROP TABLE corrected;
END
$$;

CREATE FUNCTION is_kept() RETURNS boolean LANGUAGE sql AS $$
    SELECT kept_days > 0 FROM warehouse_catalog.status WHERE target = to_regclass('zip')
$$;

CALL fresh_days();
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(2)), (1, 'b', d(4)), (2, 'x', d(2)), (3, 'y', d(3));
SELECT is(merged(4), '(3,1,0,1)');
DELETE FROM src WHERE dt = d(3);
CALL correct(2, 'id <> 2');
SELECT ok(merged(4) IS NOT NULL AND is_kept(), 'a retraction before a day that has gone is in doubt');
SELECT is(history(), '1:a[1,1] 1:b[2,] 2:x[2,] 3:y[3,]', 'and the version stays, since that day may have repeated it');
INSERT INTO src VALUES (4, 'z', d(2));
SELECT is(merged(4), '(1,0,0,1)', 'rows that arrive are still merged');
INSERT INTO src VALUES (3, 'y', d(3));
SELECT ok(merged(4) IS NOT NULL AND NOT is_kept(), 'when the day is back, the doubt ends');
SELECT is(history(), '1:a[1,1] 1:b[2,] 3:y[3,] 4:z[2,]', 'and the version goes');
CALL correct(2, 'false');
SELECT ok(merged(4) IS NOT NULL AND history() = '1:a[1,3] 1:b[4,] 3:y[3,]', 'a repeat takes a retracted version''s place');

DELETE FROM src WHERE dt = d(1);
SELECT ok(merged(4) IS NOT NULL AND NOT is_kept(), 'expiry leaves it exact');
TRUNCATE zip;
SELECT ok(merged(4) IS NOT NULL AND is_kept(), 'but an emptied table cannot have that day again');
SELECT is(history(), '1:b[4,] 3:y[3,]');
SELECT warehouse_accept('zip');
SELECT ok(NOT is_kept(), 'until that is accepted');

CALL fresh_days($$, mode => 'snapshot'$$);
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(2)), (1, 'a', d(3));
SELECT is(merged(3), '(1,2,0,0)');
CALL correct(2, 'false');
SELECT ok(merged(3) IS NOT NULL AND history() = '1:a[1,]', 'a snapshot that is corrected to no rows becomes a gap');

CALL fresh_days($$, changed_at => 'at', grain => 'instant'$$);
INSERT INTO src VALUES (1, 'a', d(1), d(1)), (2, 'x', d(2), d(2)), (3, 'y', d(3), d(3)),
                       (1, 'wrong clock', d(3), d(900)), (1, 'late', d(4), d(1));
UPDATE src SET at = at + '1 hour' WHERE val = 'late';
SELECT is(merged(4), '(3,2,0,0)');
DELETE FROM src WHERE dt = d(1);
CALL correct(3, 'id = 3');
CALL correct(4, 'false');
SELECT is(merged(4) IS NOT NULL AND NOT is_kept(), true, 'rows far from their day are retracted exactly, despite expiry');
SELECT is(string_agg(val, '' ORDER BY id), 'axy') FROM zip;

DROP TABLE zip, src;
CREATE TABLE src (id int PRIMARY KEY, val text, dt date);
INSERT INTO src VALUES (1, 'a', d(1)), (2, 'x', d(1));
SELECT is(zip_merge(zip_define('zip', 'src', '{id}', day_column => 'dt'), d(1))::text, '(2,0,0,0)');
UPDATE src SET val = 'b', dt = d(2) WHERE id = 1;
SELECT is(merged(2), '(0,1,0,0)');
DELETE FROM src WHERE id = 2;
CALL warehouse_run(d(1), rebuild => '{zip}', force => true);
SELECT is(history(), '1:a[1,1] 1:b[2,]', 'in a live table, a correction spares the rows that only moved on');

-- Key 1 repeats on day 3.  Once that row has gone, nothing says when a late version ends.
CREATE FUNCTION after_refill(keys integer, others integer, merges_between boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    was_kept boolean;
BEGIN
    CALL fresh_days();
    INSERT INTO src SELECT id, 'a', d(n) FROM generate_series(1, keys) id, unnest('{1, 3}'::int[]) n;
    PERFORM merged(3);
    DELETE FROM src WHERE dt = d(3) AND id = 1;
    PERFORM merged(3) WHERE merges_between;
    INSERT INTO src SELECT -id, 'x', d(3) FROM generate_series(1, others) id;
    PERFORM merged(3) WHERE merges_between;
    INSERT INTO src VALUES (1, 'late', d(2));
    PERFORM merged(3);
    was_kept := is_kept();
    INSERT INTO src VALUES (1, 'a', d(3));
    PERFORM merged(3);
    RETURN concat_ws(' ', was_kept, is_kept(), (SELECT string_agg(val, ',' ORDER BY start_dt) FROM zip WHERE id = 1));
END
$$;
SELECT is(after_refill(keys, others, merges_between), 't f a,late,a',
          format('a day of %s rows that lost one and gained %s is not whole until it is back', keys, others))
FROM (VALUES (3, 1), (3, 5), (3000, 1), (30000, 5)) v (keys, others), (VALUES (false), (true)) m (merges_between);

DELETE FROM src WHERE dt = d(3);
INSERT INTO src SELECT id, 'b', d(3) FROM generate_series(-20, 30000) id;
INSERT INTO src VALUES (2, 'late', d(2));
SELECT ok(merged(3) IS NOT NULL AND NOT is_kept(), 'one that is loaded again with other values and more keys is whole');

CALL fresh_days();
SELECT source_define('src', 'freeze');
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'a', d(3)), (2, 'x', d(3));
SELECT is(merged(3), '(2,0,0,1)');
UPDATE src SET val = 'b', dt = d(4) WHERE id = 1 AND dt = d(3);
SELECT ok(merged(4) IS NOT NULL AND NOT is_kept(), 'a frozen source may lose rows');
INSERT INTO src VALUES (1, 'late', d(2));
SELECT ok(merged(4) IS NOT NULL AND is_kept(), 'but a row that comes before them is in doubt');

-- There is now room to list 32,768 rows.
SET maintenance_work_mem = '1MB';
SELECT is(after_refill(40000, 5, false), 't t a,late,a', 'a day that is too large to list is in doubt once its keys change');
CALL fresh_days();
INSERT INTO src SELECT id, 'a', d(1) FROM generate_series(1, 40000) id;
INSERT INTO src SELECT id, 'a', d(2) FROM generate_series(1, 20000) id;
SELECT merged(2);
INSERT INTO src SELECT id, 'a', d(3) FROM generate_series(1, 20000) id;
SELECT merged(3);
UPDATE src SET val = 'b' WHERE id = 1 AND dt = d(1);
INSERT INTO src VALUES (2, 'early', d(0)), (-1, 'x', d(2)), (-1, 'y', d(3));
UPDATE src SET val = 'b' WHERE id = 20001;
INSERT INTO src VALUES (30000, 'b', d(2));
SELECT ok(merged(3) IS NOT NULL AND NOT is_kept(), 'new values leave it whole, and days that fit only singly are all listed');
RESET maintenance_work_mem;

CREATE TABLE archive AS SELECT * FROM src WHERE dt = d(2);
DELETE FROM src WHERE dt = d(2);
SELECT merged(3);
SELECT cmp_ok(pg_column_size(contents), '<', 100, 'a large day that has gone keeps no list')
FROM warehouse_catalog.zipper_keys WHERE day = d(2);
UPDATE src SET val = 'c' WHERE id = 3 AND dt = d(1);
SELECT ok(merged(3) IS NOT NULL AND is_kept(), 'it is missed');
INSERT INTO src TABLE archive;
SELECT ok(merged(3) IS NOT NULL AND NOT is_kept(), 'and known again when it is back');

CALL fresh_days($$, changed_at => 'at'$$);
INSERT INTO src VALUES (1, 'a', d(1), d(1)), (1, 'lost its day', d(3), d(3)), (1, 'a', d(3), d(4));
SELECT merged(3);
UPDATE src SET id = 2 WHERE at = d(4);
INSERT INTO src VALUES (1, 'late', d(2), d(2));
SELECT ok(merged(3) IS NOT NULL AND is_kept(), 'the row that lost its day must not win unnoticed once the other has gone');
INSERT INTO src VALUES (1, 'a', d(3), d(4));
SELECT ok(merged(3) IS NOT NULL AND NOT is_kept() AND history() = '1:a[1,1] 1:late[2,2] 1:a[3,] 2:a[3,]', 'which mends it by coming back');

-- Key 1 begins on day 4, and then gets earlier rows.  Returns its first version.
CREATE FUNCTION first_after(mode text, gone integer, arriving text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL fresh_days(format($q$, mode => %L, changed_at => 'at', first_start => d(0)$q$, mode));
    INSERT INTO src SELECT 2, 'x', d(n), d(n) FROM generate_series(1, 4) n;
    INSERT INTO src VALUES (1, 'a', d(4), d(4));
    PERFORM merged(4);
    DELETE FROM src WHERE dt = d(gone);
    EXECUTE 'INSERT INTO src VALUES ' || arriving;
    PERFORM merged(4);
    RETURN CASE WHEN is_kept() THEN 'kept'
                ELSE (SELECT val || at::date - d(0) FROM zip WHERE id = 1 AND start_dt = d(0)) END;
END
$$;
SELECT is(first_after(mode, gone, arriving), expected, description) FROM (VALUES
    ('changes', 3, $$(1, 'a', d(2), d(2))$$, 'a2', 'an earlier row gives a first version its ignored columns'),
    ('snapshot', 9, $$(1, 'a', d(3), d(3))$$, 'a3', 'in snapshots too'),
    ('changes', 1, $$(1, 'a', d(2), d(2))$$, 'kept', 'they are in doubt if a day before that row has gone'),
    ('changes', 1, $$(1, 'a', d(2), d(4)), (1, 'b', d(2), d(5))$$, 'kept', 'a row that loses its day confirms nothing')
) v (mode, gone, arriving, expected, description);

-- Order 1 moves on to the next day, and to another city.  Then its first day is built again by force.
CREATE FUNCTION after_moving_on(key text[], source text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS zip, src, orders CASCADE;
    CREATE TABLE src (id int, city text, dt date);
    INSERT INTO src VALUES (1, 'Lyon', current_date - 3), (2, 'Graz', current_date - 3);
    PERFORM model_define('orders', 'SELECT * FROM src WHERE dt = $1', 'upsert', key => '{id}');
    CREATE VIEW orders_view AS TABLE orders;
    RETURN zip_define('zip', source, key, 'dt');
END
$$;
SELECT unnest(ARRAY[
    format('SELECT FROM after_moving_on(%L, %L)', key, source),
    'CALL warehouse_run(current_date - 3)',
    $$INSERT INTO src VALUES (1, 'Porto', current_date - 2)$$,
    'CALL warehouse_run()',
    format($$CALL warehouse_run(current_date - 3, rebuild => %L, force => true)$$, rebuilt),
    'CALL warehouse_run()',
    format($$SELECT is(string_agg(city, ' ' ORDER BY city), 'Graz Lyon Porto', %L) FROM zip$$,
           format('keyed by %s over %s, a row that moved on outlasts a rebuild of %s', key, source, rebuilt))])
FROM (VALUES ('{city}', 'orders'), ('{id,city}', 'orders'), ('{id}', 'orders_view'), ('{id}', 'orders')) v (key, source),
     unnest(ARRAY['{zip}', '{orders,zip}']) rebuilt \gexec

SELECT * FROM finish();
